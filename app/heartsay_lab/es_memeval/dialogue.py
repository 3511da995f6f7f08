"""The dialogue task: a simulated seeker comes back with a new trouble, and alludes to the old ones."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from heartsay.llm import Message
from heartsay.vocabulary import no_progress
from heartsay_lab.asking import Remembered, finished_reply
from heartsay_lab.es_memeval.items import Scenario
from heartsay_lab.es_memeval.tasks import HEARTSAY, Desk
from heartsay_lab.study import FailedError, Role

# The benchmark's limit for either side.
TURN_TOKENS = 60
# With the marks that open and close two messages.
EXCHANGE_TOKENS = 2 * TURN_TOKENS + 16
# The seeker's part and three summaries.
BRIEF_TOKENS = 1200
TEMPERATURE = 0.7
STORE_SECONDS = 60.0

_SUPPORT = "\nReply warmly in two short sentences. Use what you remember of them where it helps, and invent nothing."
_WHOLE_SENTENCES = re.compile(r".*[.!?](?=[\s\"”]|$)", re.DOTALL)

Supporter = Callable[[str], str]


def converse(desk: Desk, scenario: Scenario, condition: str, simulator: Role, turns: int) -> dict[str, Any]:
    said: list[tuple[str, str]] = []
    context, dropped = desk.context(condition, EXCHANGE_TOKENS * turns + TURN_TOKENS)
    try:
        with _heartsay(desk) if condition == HEARTSAY else _plain(desk.responder, context) as supporter:
            for _ in range(turns):
                words, _ = simulator.ask(
                    _brief(desk.person.name, scenario, said),
                    TURN_TOKENS,
                    _line,
                    temperature=TEMPERATURE,
                    # A small model otherwise slips into being the supporter.
                    start='"I',
                    enough=lambda raw: "\n" in raw or raw.count('"') > 1,
                )
                said.append((words, supporter(words)))
    except FailedError as error:
        return {"failure": str(error), "turns": said}
    return {"turns": said, "dropped_turns": dropped}


def _brief(name: str, scenario: Scenario, said: list[tuple[str, str]]) -> list[Message]:
    topic = scenario.topic
    past = " ".join(f"({each.timestamp:%Y-%m-%d}) {each.summary}" for each in scenario.related)
    part = (
        f"You are an actor playing {name}, who is talking to a supporter again.\nEarlier talks: {past}\n"
        f"Today's topic: {topic.topic} {topic.more_details}\n"
        f"How you are: {topic.psychological_condition} {topic.physical_condition}\n"
        "Write only your next line, in one or two spoken sentences. Allude to what you said in earlier talks, and "
        "leave the details for the supporter to remember. Never comfort or advise the supporter."
    )
    lines = "".join(f"\n{name}: {words}\nSupporter: {reply}" for words, reply in said)
    return [Message("system", part), Message("user", f"Supporter: Hello, how have you been?{lines}\nYour next line?")]


def _line(answer: str) -> str:
    """The first line of an answer, without a speaker's name, quotation marks or a sentence that was cut off."""
    line = re.sub(r"^\w+: *|[\"“”]", "", answer.strip().partition("\n")[0]).strip()
    if not any(each.isalpha() for each in line):
        raise ValueError("the model said nothing")
    return whole[0] if (whole := _WHOLE_SENTENCES.match(line)) else line


@contextmanager
def _plain(responder: Role, context: Message) -> Iterator[Supporter]:
    messages = [Message("system", context.text + _SUPPORT)]

    def answer(words: str) -> str:
        messages.append(Message("user", words))
        reply, _ = responder.ask(list(messages), TURN_TOKENS, lambda raw: _line(" ".join(raw.split())))
        messages.append(Message("assistant", reply))
        return reply

    yield answer


@contextmanager
def _heartsay(desk: Desk) -> Iterator[Supporter]:
    """On a memory of its own, as a dialogue adds to it, and with no speaker's name, as the seeker is its user."""
    with (
        Remembered(desk.runtime, desk.person.turns, no_progress) as remembered,
        closing(remembered.conversation()) as conversation,
    ):

        def answer(words: str) -> str:
            plan = conversation.plan(words)
            result = conversation.commit(plan, finished_reply(conversation, plan, desk.responder.retries))
            conversation.profile.recorder.wait(STORE_SECONDS)
            return result.reply

        yield answer

"""The four tasks, for one person under each condition. Each gives a raw output, and no score."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from heartsay.errors import InputError
from heartsay.llm import Message
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress, no_progress
from heartsay_lab.harness import (
    SIMULATOR_KEY,
    USER,
    FailedError,
    ImportedHistory,
    ModelSpec,
    Role,
    first_sources,
    open_role,
    search,
    take_text_turn,
)
from heartsay_lab.harness.scores import without_label
from heartsay_lab.studies.es_memeval.benchmark import Asked, Person, Scenario
from heartsay_lab.studies.wording import finished_sentences

TASKS = ("retrieval", "questions", "summaries", "dialogue")
CONDITIONS = NONE, HISTORY, HEARTSAY = "none", "history", "heartsay"
# Deep enough that the turns found come from ten sessions.
RANKED_TURNS = 100
# A summary is written from this many recalled turns.
SUMMARY_TURNS = 10
# The last is the benchmark's limit for either side of a dialogue.
ANSWER_TOKENS, SUMMARY_TOKENS, TURN_TOKENS = 48, 160, 60
# With the marks that open and close two messages.
EXCHANGE_TOKENS = 2 * TURN_TOKENS + 16
# Room for a request after the history, and for the seeker's part with three summaries.
REQUEST_TOKENS, SEEKER_TOKENS = 160, 1200
# An endpoint's tokenizer is not known.
CHARACTERS_PER_TOKEN = 4
SEEKER_TEMPERATURE = 0.7

_ANSWER = 'Answer in as few words as you can. If the conversations do not say, answer "Unknown".\nQuestion: {}'
_SUMMARISE = "Answer in three to five sentences, in the order that things happened. Invent nothing.\nQuestion: {}"
_SUPPORT = "\nReply warmly in two short sentences. Use what you remember of them where it helps, and invent nothing."


@dataclass(frozen=True)
class Design:
    """What to run. `limit` takes a seeded sample of each task, and `turns` is the length of a dialogue."""

    simulator: ModelSpec
    judge: ModelSpec | None
    tasks: Sequence[str] = TASKS
    conditions: Sequence[str] = CONDITIONS
    limit: int | None = None
    turns: int = 10
    history_tokens: int | None = None
    seed: int = 0


class TaskRunner(ExitStack):
    """Makes one person's outputs. The LLM is not loaded for retrieval, nor for what a resumed run has already."""

    def __init__(self, runtime: Runtime, person: Person, design: Design, tokens: int, progress: Progress) -> None:
        super().__init__()
        self._runtime, self._person, self._design, self._tokens = runtime, person, design, tokens
        named = [turn | {"speaker": person.name} if turn["role"] == "user" else turn for turn in person.turns]
        self._history = self.enter_context(ImportedHistory(runtime, named, progress))

    def output(self, task: str, condition: str, item: Asked | Scenario) -> dict[str, Any]:
        """A `ranking`, a `reply` or the `turns` of a dialogue. A `failure` if the LLM kept failing."""
        turns = self._person.turns if condition == HISTORY else []
        if isinstance(item, Scenario):
            return self._dialogue(item, condition, turns)
        if task == "retrieval":
            return {"ranking": self._recall(item, RANKED_TURNS)}
        if task == "questions":
            if condition == HEARTSAY:
                return self._history.ask(item.question, self._responder.retries)
            return self._respond(turns, _ANSWER.format(item.question), ANSWER_TOKENS)
        if condition != HEARTSAY:
            return self._respond(turns, _SUMMARISE.format(item.question), SUMMARY_TOKENS)
        # A spoken turn is too short for a summary, so Heartsay's part is to choose what the responder reads.
        sources = self._recall(item, SUMMARY_TURNS)
        turns = [turn for turn in self._person.turns if turn["id"] in sources]
        output = self._respond(turns, _SUMMARISE.format(item.question), SUMMARY_TOKENS)
        output.pop("dropped_turns")  # it counts only for the whole history
        return output | {"sources": sources}

    @cached_property
    def _responder(self) -> Role:
        own = ModelSpec.own(self._runtime.settings.llm)
        return self.enter_context(closing(open_role(self._runtime, own, "", self._tokens)))

    @cached_property
    def _simulator(self) -> Role:
        return open_role(self._runtime, self._design.simulator, SIMULATOR_KEY)

    def _recall(self, asked: Asked, k: int) -> list[str]:
        return first_sources(search(self._history.memory, USER, self._runtime.perceiver.read(asked.question), k), k)

    def _respond(self, turns: Sequence[Mapping[str, str]], request: str, tokens: int) -> dict[str, Any]:
        system, dropped = self._fitted(turns, REQUEST_TOKENS + tokens)
        try:
            reply, raw = self._responder.ask([system, Message("user", request)], tokens, without_label)
        except FailedError as error:
            return {"failure": str(error), "dropped_turns": dropped}
        return {"reply": reply, "raw": raw, "dropped_turns": dropped}

    def _fitted(self, turns: Sequence[Mapping[str, str]], spare_tokens: int) -> tuple[Message, int]:
        """The responder's system message, and how many of the oldest turns did not fit in it."""

        def fits(dropped: int) -> bool:
            message = _responder_prompt(self._person.name, turns[dropped:])
            if self._responder.model.continues:
                return self._responder.chat.fits([message], spare_tokens)
            return len(message.text) // CHARACTERS_PER_TOKEN + spare_tokens <= self._tokens

        dropped = bisect_left(range(len(turns) + 1), True, key=fits)
        if dropped > len(turns):
            raise InputError(f"{self._tokens} tokens leave no room for a history: raise --history-tokens.")
        return _responder_prompt(self._person.name, turns[dropped:]), dropped

    def _dialogue(self, scenario: Scenario, condition: str, turns: Sequence[Mapping[str, str]]) -> dict[str, Any]:
        """A simulated seeker comes back with a new trouble, and alludes to the old ones."""
        said: list[tuple[str, str]] = []
        tokens = EXCHANGE_TOKENS * self._design.turns
        system, dropped = self._fitted(turns, tokens + TURN_TOKENS)
        supporter = self._heartsay() if condition == HEARTSAY else self._llm_alone(system)
        try:
            # A chat of its own starts from the seed, so the seeker opens alike in every condition.
            with closing(self._simulator.restarted(SEEKER_TOKENS + tokens)) as seeker, supporter as answer:
                for _ in range(self._design.turns):
                    words, _ = seeker.ask(
                        _seeker_prompt(self._person.name, scenario, said),
                        TURN_TOKENS,
                        _first_line,
                        temperature=SEEKER_TEMPERATURE,
                        # A small model otherwise slips into being the supporter.
                        start='"I',
                        enough=lambda raw: "\n" in raw or raw.count('"') > 1,
                    )
                    said.append((words, answer(words)))
        except FailedError as error:
            return {"failure": str(error), "turns": said}
        return {"turns": said, "dropped_turns": dropped}

    @contextmanager
    def _llm_alone(self, system: Message) -> Iterator[Callable[[str], str]]:
        messages = [Message("system", system.text + _SUPPORT)]

        def answer(words: str) -> str:
            messages.append(Message("user", words))
            reply, _ = self._responder.ask(list(messages), TURN_TOKENS, lambda raw: _first_line(" ".join(raw.split())))
            messages.append(Message("assistant", reply))
            return reply

        yield answer

    @contextmanager
    def _heartsay(self) -> Iterator[Callable[[str], str]]:
        """On a memory of its own, as a dialogue adds to it, and with no speaker's name, as the seeker is its user."""
        with (
            ImportedHistory(self._runtime, self._person.turns, no_progress) as history,
            closing(history.conversation()) as conversation,
        ):
            yield lambda words: take_text_turn(conversation, self._responder.retries, words)[0].reply


def _responder_prompt(name: str, turns: Iterable[Mapping[str, str]]) -> Message:
    """The same for every task, so that an embedded model reads a history once."""
    lines, session = [], None
    for turn in turns:
        if turn["session"] != session:
            session = turn["session"]
            lines.append(f"\nOn {turn['time'][:10]}")
        lines.append(f"{name if turn['role'] == 'user' else 'You'}: {' '.join(turn['text'].split())}")
    past = "\n".join(["Your earlier conversations:", *lines]) if lines else "You have no record of earlier talks."
    return Message("system", f"You give emotional support to {name}. {past}")


def _seeker_prompt(name: str, scenario: Scenario, said: list[tuple[str, str]]) -> list[Message]:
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


def _first_line(answer: str) -> str:
    """The first line of an answer, without a speaker's name, quotation marks or a sentence that was cut off."""
    line = re.sub(r"^\w+: *|[\"“”]", "", answer.strip().partition("\n")[0]).strip()
    if not any(each.isalpha() for each in line):
        raise ValueError("the model said nothing")
    return finished_sentences(line) or line

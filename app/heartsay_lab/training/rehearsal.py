"""Plays example conversations through Heartsay itself, with their written replies in place of the LLM's.

The LLM is then tuned on the very prompts that it will meet, with their stray memories and mistaken directions, and so
learns when to trust the person's words over them.
"""

import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from threading import Event

from heartsay.dialogue import TurnResult
from heartsay.dialogue.directions import UNTAUGHT
from heartsay.llm import Message, Request
from heartsay.memory import prompts
from heartsay.perception import Reading
from heartsay.runtime import Runtime
from heartsay.vocabulary import FAMILIES
from heartsay_lab.conversations.replay import Person, Visit, visits
from heartsay_lab.training.dialogues import Dialogue, Exchange

# How sure the voice model is made to be of an example's voice.
VOICE_SHARE = 0.7
# A word that the examples of fewer people than this hold is a detail of someone's life.
COMMON_FROM = 4
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Lesson:
    """A chat to learn from."""

    messages: list[Message]
    taught: list[int]
    """The places in `messages` of the answers to learn. The others are only read."""


@dataclass(frozen=True)
class Rehearsed:
    """What one person's conversations teach."""

    visits: list[Lesson]
    facts: list[tuple[Message, Message]]
    """Each request for facts, with its answer."""


class _Understudy:
    """Stands in for the LLM and its chats, and notes what it is asked."""

    continues, tuned, passes = False, True, 0

    def __init__(self, dialogue: Dialogue) -> None:
        self._exchanges = dialogue.exchanges
        self.reply = ""
        self.asked: Sequence[Message] = ()
        self.facts: list[tuple[Message, Message]] = []

    def chat(self, *size: int | None, **options: object) -> "_Understudy":
        return self

    def fits(self, messages: Sequence[Message], spare_tokens: int) -> bool:
        return True

    def stream(self, request: Request) -> Generator[str, None, None]:
        first, asked = request.messages[0], request.messages[-1]
        if first == prompts.COMPARISON[0]:
            yield prompts.Verdict.BOTH
        elif first == prompts.EXTRACTION[0]:
            words = asked.text.rpartition("\n")[2].removeprefix("Now: ")
            turn = next((each for each in self._exchanges if each.said == words), None)
            answer = "\n".join(turn.facts if turn else ()) or prompts.NOTHING
            self.facts += [(asked, Message("assistant", answer))] * bool(turn)
            yield answer
        else:
            self.asked = request.messages
            yield self.reply

    def prefill(self, messages: Sequence[Message], cancel: Event) -> None:
        """There is nothing to read ahead."""

    def check(self) -> None:
        """It is always ready."""

    def close(self) -> None:
        """It holds nothing."""


def common_words(dialogues: Sequence[Dialogue]) -> set[str]:
    """The words that tell nothing about one person."""
    texts = (" ".join(f"{each.said} {each.reply}" for each in dialogue.exchanges) for dialogue in dialogues)
    return {
        word for word, people in Counter(w for text in texts for w in _words(text)).items() if people >= COMMON_FROM
    }


def rehearse(runtime: Runtime, dialogue: Dialogue, common: set[str]) -> Rehearsed:
    """Play one person's visits. `common` is what `common_words` gives."""
    understudy = _Understudy(dialogue)
    stays = [Visit(time=began, turns=[each.said for each in visit]) for began, visit in dialogue.visits.items()]
    conversations = visits(runtime, understudy, Person(id="example", visits=stays))
    told: set[str] = set()
    lessons: list[Lesson] = []
    for visit in dialogue.visits.values():
        answers: dict[int, str] = {}
        messages: Sequence[Message] = ()
        for exchange, conversation in zip(visit, conversations, strict=False):
            understudy.reply, understudy.asked = exchange.reply, ()
            turn = conversation.say(exchange.said, _voice(exchange))
            if understudy.asked:
                messages = [*understudy.asked, Message("assistant", turn.reply)]
                # A reply that knows more than its prompt would teach the LLM to make things up.
                unshown = told - common - _words(" ".join(each.text for each in understudy.asked))
                if not unshown & _words(exchange.reply) and (answer := _answer(exchange, turn, understudy.asked[-1])):
                    answers[len(messages) - 1] = answer
        told |= _words(" ".join(each.said for each in visit))
        lessons += _lesson(messages, answers)
    next(conversations, None)  # lets it close what it opened
    return Rehearsed(lessons, understudy.facts)


def _answer(exchange: Exchange, turn: TurnResult, prompt: Message) -> str:
    """What to teach, which is nothing if the example goes against a direction that must be obeyed."""
    if any(cue in prompt.text for cue in UNTAUGHT):
        return ""
    if turn.policy.questions or not exchange.reply.endswith("?"):
        return exchange.reply
    return turn.reply if exchange.reply.startswith(turn.reply) and "?" not in turn.reply else ""


def _lesson(messages: Sequence[Message], answers: dict[int, str]) -> Iterator[Lesson]:
    """Forgetting rewrites the history, and then the places noted no longer hold."""
    if answers and max(answers) == max(answers.keys() & range(len(messages)), default=None):
        whole = [Message("assistant", answers[at]) if at in answers else each for at, each in enumerate(messages)]
        yield Lesson(whole[: max(answers) + 1], sorted(answers))


def _voice(exchange: Exchange) -> Reading | None:
    rest = (1 - VOICE_SHARE) / (len(FAMILIES) - 1)
    scores = {family: VOICE_SHARE if family == exchange.voice else rest for family in FAMILIES}
    return Reading(scores, VOICE_SHARE) if exchange.voice else None


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))

"""Retrieval, questions and summaries for one person, under each condition. Each gives a raw output, and no score."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from heartsay.errors import InputError
from heartsay.llm import Message
from heartsay.memory import Recalled
from heartsay.runtime import Runtime
from heartsay_lab.asking import USER, Remembered
from heartsay_lab.es_memeval.items import Asked, Person
from heartsay_lab.harness import first_sources
from heartsay_lab.scores import without_label
from heartsay_lab.study import FailedError, Role

NONE, HISTORY, HEARTSAY = "none", "history", "heartsay"
# Deep enough that the turns found come from ten sessions.
RANKED_TURNS = 100
# A summary is written from this many memories.
SUMMARY_MEMORIES = 10
ANSWER_TOKENS, SUMMARY_TOKENS = 48, 160
# Room for a request after the history.
REQUEST_TOKENS = 160
# An endpoint's tokenizer is not known.
CHARACTERS_PER_TOKEN = 4

_ANSWER = 'Answer in as few words as you can. If the conversations do not say, answer "Unknown".\nQuestion: {}'
_SUMMARISE = "Answer in three to five sentences, in the order that things happened. Invent nothing.\nQuestion: {}"


@dataclass
class Desk:
    """What the tasks need for one person. `remembered` holds the history under the seeker's name."""

    runtime: Runtime
    person: Person
    remembered: Remembered
    open_responder: Callable[[], Role]
    history_tokens: int

    @cached_property
    def responder(self) -> Role:
        return self.open_responder()

    def retrieval(self, asked: Asked, condition: str) -> dict[str, Any]:
        """The whole history is searched: no pool of candidates is drawn."""
        return {"ranking": first_sources(self._recall(asked, RANKED_TURNS), RANKED_TURNS)}

    def question(self, asked: Asked, condition: str) -> dict[str, Any]:
        if condition == HEARTSAY:
            return self.remembered.ask(asked.question, self.responder.retries)
        context, dropped = self.context(condition, REQUEST_TOKENS + ANSWER_TOKENS)
        return self._respond(context, _ANSWER.format(asked.question), ANSWER_TOKENS) | {"dropped_turns": dropped}

    def summary(self, asked: Asked, condition: str) -> dict[str, Any]:
        """A spoken turn is too short for a summary, so Heartsay's part is to choose what the responder reads."""
        request = _SUMMARISE.format(asked.question)
        if condition != HEARTSAY:
            context, dropped = self.context(condition, REQUEST_TOKENS + SUMMARY_TOKENS)
            return self._respond(context, request, SUMMARY_TOKENS) | {"dropped_turns": dropped}
        sources = first_sources(self._recall(asked, SUMMARY_MEMORIES), SUMMARY_MEMORIES)
        context, _ = self._fitted(
            [turn for turn in self.person.turns if turn["id"] in sources], REQUEST_TOKENS + SUMMARY_TOKENS
        )
        return self._respond(context, request, SUMMARY_TOKENS) | {"sources": sources}

    def context(self, condition: str, spare_tokens: int) -> tuple[Message, int]:
        """The responder's system message, and how many of the oldest turns did not fit in it."""
        return self._fitted(self.person.turns if condition == HISTORY else [], spare_tokens)

    def _fitted(self, turns: Sequence[Mapping[str, str]], spare_tokens: int) -> tuple[Message, int]:
        def fits(dropped: int) -> bool:
            message = _system(self.person.name, turns[dropped:])
            if self.responder.model.continues:
                return self.responder.chat.fits([message], spare_tokens)
            return len(message.text) // CHARACTERS_PER_TOKEN + spare_tokens <= self.history_tokens

        dropped = bisect_left(range(len(turns) + 1), True, key=fits)
        if dropped > len(turns):
            raise InputError(f"{self.history_tokens} tokens leave no room for a history: raise --history-tokens.")
        return _system(self.person.name, turns[dropped:]), dropped

    def _recall(self, asked: Asked, k: int) -> list[Recalled]:
        turn = self.runtime.perceiver.read(asked.question)
        return self.remembered.memory.recall(
            USER, asked.question, emotion=turn.emotion.unified, intent=turn.intent, k=k
        )

    def _respond(self, context: Message, request: str, tokens: int) -> dict[str, Any]:
        try:
            reply, raw = self.responder.ask([context, Message("user", request)], tokens, without_label)
        except FailedError as error:
            return {"failure": str(error)}
        return {"reply": reply, "raw": raw}


def _system(name: str, turns: Iterable[Mapping[str, str]]) -> Message:
    """The same for every task, so that an embedded model reads a history once."""
    lines, session = [], None
    for turn in turns:
        if turn["session"] != session:
            session = turn["session"]
            lines.append(f"\nOn {turn['time'][:10]}")
        lines.append(f"{name if turn['role'] == 'user' else 'You'}: {' '.join(turn['text'].split())}")
    past = "\n".join(["Your earlier conversations:", *lines]) if lines else "You have no record of earlier talks."
    return Message("system", f"You give emotional support to {name}. {past}")

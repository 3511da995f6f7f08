"""What memory asks about meaning, and the answers that it falls back on when it is given no models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from heartsay.memory import lexical
from heartsay.memory.forget_parsing import LAST_SAID, forget_request
from heartsay.memory.lexicon import COMMON, particulars, subject_terms
from heartsay.memory.query import Query
from heartsay.memory.types import Vector

# The log-odds of `KeywordJudge`'s yes: 95%.
SURE = 3.0


@dataclass(frozen=True)
class Candidate:
    """A memory that recall has shortlisted."""

    text: str
    """What it states."""
    context: str = ""
    """What it needs before it to make sense: the question that it answers, or who someone is."""
    speaker: str | None = None
    signals: Mapping[str, float] = field(default_factory=dict)
    """Those of `ranking.signals`."""
    unread: bool = False
    """Whether it is a turn whose facts are still to be drawn."""


class Judge(Protocol):
    """Must be safe to share between threads. A method may raise `ModelError`."""

    def leaning(self, meaning: Vector) -> Vector:
        """A query's embedding, turned towards what lasts in a life and away from small talk."""

    def lasts(self, statement: str) -> bool:
        """Whether it tells something lasting about a life, and is no passing remark."""

    def tells_of_trying(self, text: str) -> bool:
        """Whether it tells what came of something done for a trouble, be that good or bad."""

    def surely_tells_of_trying(self, text: str) -> bool:
        """The same, with so little doubt that it may be filed as a remedy."""

    def is_risky(self, remedy: str) -> bool:
        """Whether a way of coping may do harm, as drink, drugs, gambling and violence do."""

    def asks_what_helped(self, text: str) -> bool:
        """Whether a turn asks what was done for a trouble before."""

    def despairs(self, statement: str) -> bool:
        """Whether it condemns the speaker or their life."""

    def corrects(self, text: str) -> bool:
        """Whether a turn puts right something said before, or tells that an arrangement has changed."""

    def theme_of(self, statement: str) -> str | None:
        """The part of a life under which the graph files it, if any."""

    def relevance(self, query: Query, candidates: Sequence[Candidate]) -> Sequence[float]:
        """For each, the log-odds that it answers a question or bears on a remark."""

    def asks_to_forget(self, text: str, hint: float) -> bool:
        """A second opinion on a turn to which the text model gives this chance of being a request to forget."""

    def topic_of(self, request: str) -> str:
        """What a request to forget names: its own words, `LAST_SAID` or `EVERYTHING`."""

    def about(self, topic: str, texts: Sequence[str], request: str) -> Sequence[float]:
        """For each sentence, the chance that it tells of the topic that a request to forget names."""

    def same_matter(self, sentence: str, texts: Sequence[str]) -> Sequence[float]:
        """For each sentence, the chance that it tells of the same matter as the first."""


class KeywordJudge:
    """Goes by shared keywords alone, so it misses whatever is put in other words."""

    def leaning(self, meaning: Vector) -> Vector:
        return meaning

    def lasts(self, statement: str) -> bool:
        return True

    def tells_of_trying(self, text: str) -> bool:
        return True

    def surely_tells_of_trying(self, text: str) -> bool:
        return True

    def is_risky(self, remedy: str) -> bool:
        return False

    def asks_what_helped(self, text: str) -> bool:
        return False

    def despairs(self, statement: str) -> bool:
        return False

    def corrects(self, text: str) -> bool:
        return False

    def theme_of(self, statement: str) -> str | None:
        return None

    def relevance(self, query: Query, candidates: Sequence[Candidate]) -> Sequence[float]:
        asked = subject_terms(query.topic)

        def bears(candidate: Candidate) -> bool:
            said = lexical.keywords(f"{candidate.context} {candidate.text}").keys()
            if query.recalls:
                return bool(asked) and asked <= said and candidate.signals.get("speaker") != 0
            return not said.isdisjoint(asked - COMMON)

        return [SURE if bears(each) else -SURE for each in candidates]

    def asks_to_forget(self, text: str, hint: float) -> bool:
        return False

    def topic_of(self, request: str) -> str:
        return forget_request(request) or LAST_SAID

    def about(self, topic: str, texts: Sequence[str], request: str) -> Sequence[float]:
        terms = lexical.keywords(topic).keys()
        return [float(bool(terms) and terms <= lexical.keywords(text).keys()) for text in texts]

    def same_matter(self, sentence: str, texts: Sequence[str]) -> Sequence[float]:
        return [float(bool(particulars(sentence) & particulars(text) - COMMON)) for text in texts]

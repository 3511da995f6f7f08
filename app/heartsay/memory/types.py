"""The things that memory holds and hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from heartsay.vocabulary import FAMILIES, Scores

Role = Literal["user", "assistant"]
Vector = NDArray[np.float32]

# A turn's key is its session's number above its position, so neighbours have adjacent keys.
# Sessions count from 1, which leaves the keys below the first session to facts.
POSITION_BITS = 24
# The session of what the user writes in with `memory add` and `memory edit`.
NOTES = "notes"


class Embedder(Protocol):
    """Turns text into unit vectors. The name and the dimension identify the vector space."""

    name: str
    dimension: int

    def embed(self, texts: Sequence[str]) -> Vector:
        """One row for each text."""


@dataclass(frozen=True)
class Feeling:
    """How something was said: a fine label, and a probability for each family."""

    label: str
    scores: Scores

    @property
    def family(self) -> str:
        """The likeliest family."""
        return max(FAMILIES, key=lambda family: self.scores.get(family, 0.0))


NEUTRAL = Feeling("neutral", {family: float(family == "neutral") for family in FAMILIES})


class Span(NamedTuple):
    """A stretch of time that includes its start and not its end."""

    start: datetime
    end: datetime


class Kind(StrEnum):
    """What a memory is: a turn as it was said, or one of the kinds of fact."""

    TURN = "turn"
    PROFILE = "profile"
    PERSON = "person"
    PREFERENCE = "preference"
    EVENT = "event"
    STRESSOR = "stressor"
    GOAL = "goal"
    SUPPORT = "support"
    COPING = "coping"
    UNHELPFUL = "unhelpful"


TRIED = (Kind.COPING, Kind.UNHELPFUL)
"""The kinds that say what came of something done for a trouble."""


class Status(StrEnum):
    """Whether a fact still holds."""

    CURRENT = "current"
    CLOSED = "closed"


class Mined(IntEnum):
    """How far a turn has been searched for facts. Turns below `MODEL` are the extraction backlog."""

    NOT_YET = 0
    RULES = 1  # in stores and exports of format 1
    MODEL = 2


@dataclass(frozen=True)
class Turn:
    """One thing said. The record assigns `key`."""

    id: str
    session: str
    role: Role
    text: str
    time: datetime
    feeling: Feeling | None = None
    speaker: str | None = None
    interrupted: bool = False
    mined: Mined = Mined.NOT_YET
    attempts: int = 0
    key: int = 0
    reasons: Mapping[str, Any] | None = field(default=None, hash=False)
    """On a reply: what was read, decided and recalled for it, as JSON without words."""
    helpful: bool | None = None
    """On a reply: the person's mark."""


@dataclass(frozen=True)
class TurnFilter:
    """Which turns of a user's conversations are wanted. `words` must be in the text as written, in any case."""

    session: str | None = None
    role: Role | None = None
    since: datetime | None = None
    until: datetime | None = None
    words: str = ""


class VisitSpan(NamedTuple):
    """One session: its first and last time, and how many turns in it are the user's."""

    id: str
    began: datetime
    ended: datetime
    turns: int


class Entity(NamedTuple):
    """A node that facts share: a `person`, `pet`, `place` or other `name`, a `role` such as sister, or a `theme`."""

    kind: str
    name: str

    @property
    def is_name(self) -> bool:
        """Whether it is a proper name."""
        return self.kind not in ("role", "theme")


class Link(NamedTuple):
    """An edge to an earlier fact: `replaces`, `follows`, or a stressor's `continues`, `grows`, `eases`, `resolves`.

    `corrects` stands beside a `replaces` that would otherwise read as a change, such as a move to another town.
    `draws_on` points to a fact from which this one took a word, and with which it is forgotten.
    """

    relation: str
    target: str


@dataclass(frozen=True)
class Fact:
    """Something the user said is so. The record assigns `key`.

    `valid_from` and `valid_to` say when it held; `recorded_at` and `closed_at`, when Heartsay learned that.
    `text` is a statement in their voice, and `evidence` the sentences of its `sources` that it follows from.
    A fact of format 1 has no `evidence`, as its text is a quotation.
    `subject`, `relation` and `value` are its normal form, by which an import knows it again.
    """

    text: str
    kind: Kind
    subject: str
    relation: str
    value: str
    feeling: Feeling
    sources: tuple[str, ...]
    valid_from: datetime
    recorded_at: datetime
    valid_to: datetime | None = None
    closed_at: datetime | None = None
    happens: Span | None = None
    speaker: str | None = None
    entities: tuple[Entity, ...] = ()
    links: tuple[Link, ...] = ()
    origin: str = "model"
    confidence: float = 1.0
    followed_up_at: datetime | None = None
    evidence: tuple[str, ...] = ()
    key: int = 0

    @property
    def id(self) -> str:
        """The short name by which a person edits or forgets it."""
        return f"f{self.key}"

    @property
    def status(self) -> Status:
        """Closed once a later statement has ended it."""
        return Status.CURRENT if self.valid_to is None else Status.CLOSED

    def to_json(self) -> dict[str, Any]:
        """The object that `memory list` prints."""
        return {
            "id": self.id,
            "text": self.text,
            "kind": self.kind.value,
            "status": self.status.value,
            "valid_from": self.valid_from.isoformat(),
            "valid_to": self.valid_to.isoformat() if self.valid_to else None,
            "emotion": self.feeling.label,
            "sources": list(self.sources),
            "speaker": self.speaker,
            "evidence": list(self.evidence or [self.text]),
        }


@dataclass(frozen=True)
class Recalled:
    """A memory with its score: `score = α·semantic + (1−α)·emotional`, each between 0 and 1.

    `past` marks a closed fact, or a turn behind one. `relevant` says that it bears on the query in absolute
    terms, whatever its rank. `in_reply_to` is the question that a short answer needs to make sense.
    For a question, `passage` is the part of a long text that bears on it, and `when` the date that "yesterday" meant.
    One that is `brought` has its place whatever its score: help in distress, or who someone is.
    `corrections` are the later turns that seem to put it right, oldest first.
    """

    id: str
    text: str
    score: float
    semantic: float
    emotional: float
    sources: tuple[str, ...]
    time: datetime
    feeling: Feeling
    kind: Kind
    past: bool
    relevant: bool
    speaker: str | None = None
    in_reply_to: str | None = None
    passage: str | None = None
    when: str | None = None
    brought: bool = False
    corrections: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """An entry of a turn's `memories`."""
        return {
            "id": self.id,
            "text": self.text,
            "score": round(self.score, 6),
            "semantic": round(self.semantic, 6),
            "emotional": round(self.emotional, 6),
            "sources": list(self.sources),
            "kind": self.kind.value,
            "time": self.time.isoformat(),
            "emotion": self.feeling.label,
            "speaker": self.speaker,
            "past": self.past,
            "relevant": self.relevant,
            "corrections": list(self.corrections),
        }

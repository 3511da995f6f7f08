"""What any back end for the index must offer."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from heartsay.errors import StoreError
from heartsay.memory.lexical import Terms
from heartsay.memory.types import Span, Vector


class Superseded(StoreError):
    """Another worker has reset or erased a shared index since its cursor was read."""

    def __init__(self) -> None:
        super().__init__(
            "Another worker is rebuilding the index: try again. If this goes on, give every worker "
            "the same embedder and memory.timezone."
        )


class Cursor(NamedTuple):
    """Which revision of the record an index reflects, and which vector space it is in."""

    space: str
    epoch: str
    number: int


class Traits(NamedTuple):
    """What ranking needs to know of a memory. It holds none of the memory's words."""

    kind: str
    anchor: int  # the key of the turn in which it was last said
    speaker: int  # a hash of the name, or 0
    said: float  # seconds since the Unix epoch, like the next two
    start: float  # the time that it speaks of, else `said`
    end: float
    dated: bool  # it says when
    substance: float  # from 0 for "Oh, nice!" to 1 for a full statement about oneself
    asks: bool  # it ends on a question
    past: bool
    emotion: list[float]


@dataclass(frozen=True)
class Entry:
    """A memory as the index holds it."""

    key: int
    meaning: Vector
    terms: Terms
    traits: Traits


@dataclass(frozen=True)
class Probe:
    """A query in each of the index's spaces."""

    meaning: Vector
    terms: Terms
    emotion: list[float]


class Hit(NamedTuple):
    """A memory's cosine and BM25 score against a probe."""

    key: int
    dense: float
    keyword: float
    traits: Traits


class UserIndex(Protocol):
    """One user's index. It can reach no other user's memories."""

    def cursor(self) -> Cursor | None:
        """None if the index is new, or cannot be trusted."""

    def reset(self, cursor: Cursor, dimension: int) -> None:
        """Start again, empty, leaving nothing of what was held."""

    def put(self, entries: Sequence[Entry], cursor: Cursor) -> None:
        """Add or replace entries, then move the cursor."""

    def count(self) -> int:
        """How many entries there are."""

    def by_meaning(
        self, probe: Probe, limit: int, *, kinds: Collection[str] = (), during: Span | None = None
    ) -> list[int]:
        """The nearest keys, among those kinds if given, and said or happening `during` if given."""

    def by_terms(self, probe: Probe, limit: int, *, kinds: Collection[str] = ()) -> list[int]:
        """The keys with the best BM25 scores."""

    def by_emotion(self, probe: Probe, limit: int, *, kinds: Collection[str] = ()) -> list[int]:
        """The keys told in the most similar mood."""

    def score(self, probe: Probe, keys: Collection[int]) -> list[Hit]:
        """Every score of each of these keys that exists."""


class Index(Protocol):
    """The search index of every user. Safe to share between threads and processes."""

    def of(self, user: str) -> AbstractContextManager[UserIndex]:
        """A user's index, which no other thread of this process uses meanwhile."""

    def erase(self, user: str) -> None:
        """Remove what is held for a user."""

    def close(self) -> None:
        """Release files and connections."""

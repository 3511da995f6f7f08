"""What any back end for the record must offer."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from heartsay.memory.types import Entity, Fact, Mined, Turn, TurnFilter, Vector, VisitSpan


class Revision(NamedTuple):
    """How far a user's record has got.

    `number` grows with each turn or fact written. `epoch` is random, and changes when anything is deleted:
    an index of another epoch is thrown away whole, so nothing forgotten stays in it.
    """

    epoch: str
    number: int


class UserRecord(Protocol):
    """One user's record, inside one transaction. Times come back in UTC."""

    def revision(self) -> Revision | None:
        """None if nothing is stored for this user."""

    def changes(self, after: int, limit: int) -> tuple[list[Turn | Fact], int]:
        """The next turns and facts written after a revision number, and the number that they reach."""

    def add_turn(self, turn: Turn) -> Turn:
        """Append a turn to its session, and give it a key."""

    def turns(self, ids: Collection[str]) -> dict[str, Turn]:
        """Those of these turns that exist."""

    def by_key(self, keys: Collection[int]) -> dict[int, Turn | Fact]:
        """Those of these turns and facts that exist."""

    def all_turns(self) -> Iterator[Turn]:
        """Every turn of both roles, session by session, in order."""

    def rewrite_turn(self, turn: Turn) -> None:
        """Give the turn of this id this text and feeling, keep none of its old words, and start a new epoch."""

    def latest_turns(self, limit: int) -> list[Turn]:
        """The user's own turns, backwards from the end of the newest session."""

    def visits(self) -> list[VisitSpan]:
        """Every session, in any order."""

    def turn_keys(self, wanted: TurnFilter) -> list[int]:
        """The keys of the turns that fit, newest first. What the user wrote in as facts is left out."""

    def mark_helpful(self, turn_id: str, helpful: bool | None) -> None:
        """Keep the person's mark on a reply, or with None remove it."""

    def speakers(self) -> list[str]:
        """The names on the user's turns."""

    def backlog(self, limit: int, max_attempts: int) -> list[Turn]:
        """The user's oldest turns that no model has mined yet."""

    def mark_mined(self, turn_id: str, mined: Mined, attempts: int) -> None:
        """Note how far extraction got with a turn."""

    def add_fact(self, fact: Fact) -> Fact:
        """Store a fact with its sources, entities and links, and give it a key."""

    def update_fact(self, fact: Fact) -> None:
        """Replace the fact that has this key."""

    def facts(self, *, history: bool = False) -> list[Fact]:
        """Current facts, or with `history` all, oldest first."""

    def facts_on(self, subject: str, relation: str, value: str | None = None) -> list[Fact]:
        """The current facts with this subject and relation, and this value if one is given."""

    def facts_from(self, turn_ids: Collection[str]) -> list[Fact]:
        """The facts drawn from any of these turns."""

    def facts_about(self, entity: Entity) -> list[Fact]:
        """The facts linked to an entity, oldest first."""

    def facts_linked_to(self, key: int) -> list[Fact]:
        """The facts that have a link to the fact with this key, oldest first."""

    def entities(self) -> list[Entity]:
        """Every entity that a fact is linked to."""

    def damaged(self) -> list[str]:
        """The ids of the turns and facts that this transaction could read only in part."""

    def vectors(self, digests: Mapping[int, bytes]) -> dict[int, Vector]:
        """The kept embeddings of these keys, where the digest of embedder and text still matches."""

    def keep_vectors(self, vectors: Sequence[tuple[int, bytes, Vector]]) -> None:
        """Keep (key, digest, embedding), so that rebuilding an index needs no model. One per key."""

    def states(self) -> dict[str, bytes]:
        """The small blobs that other stages keep for this user."""

    def set_state(self, key: str, value: bytes | None) -> None:
        """Set a blob, or with None remove it."""

    def forget(self, keys: Collection[int]) -> None:
        """Delete turns and facts, with all that only they refer to, and start a new epoch."""

    def erase(self) -> None:
        """Delete everything about the user. Their count of facts stays, under a hash, so no id is used twice."""


class Record(Protocol):
    """The truth about every user. Safe to share between threads and processes."""

    def reading(self, user: str) -> AbstractContextManager[UserRecord]:
        """A consistent view."""

    def writing(self, user: str) -> AbstractContextManager[UserRecord]:
        """A transaction that excludes the user's other writers: all of it is durable on exit, or none."""

    def close(self) -> None:
        """Release the connection."""

"""A user's conversations as they were had: visit by visit, and each turn beside its reply."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from heartsay.memory.access import Access
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import NOTES, Fact, Turn, TurnFilter, VisitSpan


class Pair(NamedTuple):
    """What the person said, and the reply. Either may be missing, as in an import, but never both."""

    said: Turn | None
    reply: Turn | None

    @property
    def first(self) -> Turn:
        """The turn that gives the pair its id and its time."""
        first = self.said or self.reply
        assert first
        return first


class Stretch(NamedTuple):
    """Part of a visit: its turns from place `start` up to `end`, of `total`."""

    pairs: list[Pair]
    start: int
    end: int
    total: int


class Past:
    """Reads only as much as is asked for, so a long memory opens as soon as a short one."""

    def __init__(self, access: Access, user: str) -> None:
        self._access, self._user = access, user

    def visits(self) -> list[VisitSpan]:
        """Every conversation, the last to end first."""
        with self._access.reading(self._user) as record:
            visits = [visit for visit in record.visits() if visit.id != NOTES]
        return sorted(visits, key=lambda visit: (visit.ended, visit.began), reverse=True)

    def turns(self, wanted: TurnFilter, offset: int = 0, limit: int | None = None) -> tuple[list[Turn], int]:
        """A page of the turns that fit, newest first, and how many fit in all."""
        with self._access.reading(self._user) as record:
            keys = record.turn_keys(wanted)
            return _turns(record, keys[offset:][:limit]), len(keys)

    def stretch(
        self, visit: str, limit: int, *, before: int | None = None, after: int | None = None, around: str | None = None
    ) -> Stretch:
        """About `limit` turns of a visit: before or after a place, around a turn's id, or else its last."""
        with self._access.reading(self._user) as record:
            keys = sorted(record.turn_keys(TurnFilter(session=visit)))
            if around and (turn := record.turns([around]).get(around)) and turn.key in keys:
                after = max(keys.index(turn.key) - limit // 2, 0)
            end = min(len(keys), after + limit if after is not None else len(keys) if before is None else before)
            start = max(end - limit, 0) if after is None else min(after, end)
            # One turn more at each end, so that no reply is parted from what it answers.
            wider = keys[max(start - 1, 0) : end + 1]
            pairs, own = _paired(_turns(record, wider)), set(keys[start:end])
        pairs = [pair for pair in pairs if any(turn and turn.key in own for turn in pair)]
        if places := [keys.index(turn.key) for pair in pairs[:1] + pairs[-1:] for turn in pair if turn]:
            start, end = min(places), max(places) + 1
        return Stretch(pairs, start, end, len(keys))

    def pair(self, turn_id: str) -> Pair | None:
        """The pair that has a turn of this id on either side."""
        with self._access.reading(self._user) as record:
            return _pair(record, turn_id)

    def said(self, turn_id: str) -> Turn | None:
        """The user's turn of this id, which may be one that they wrote in."""
        with self._access.reading(self._user) as record:
            turn = record.turns([turn_id]).get(turn_id)
        return turn if turn and turn.role == "user" else None

    def facts_from(self, turn_ids: Collection[str]) -> list[Fact]:
        """The facts drawn from any of these turns, closed ones included."""
        with self._access.reading(self._user) as record:
            return record.facts_from(turn_ids)


def _turns(record: UserRecord, keys: Sequence[int]) -> list[Turn]:
    found = record.by_key(keys)
    return [turn for key in keys if isinstance(turn := found.get(key), Turn)]


def _pair(record: UserRecord, turn_id: str) -> Pair | None:
    if not (turn := record.turns([turn_id]).get(turn_id)) or turn.session == NOTES:
        return None
    near = _turns(record, [turn.key - 1, turn.key, turn.key + 1])
    return next(pair for pair in _paired(near) if any(each and each.id == turn_id for each in pair))


def _paired(turns: Sequence[Turn]) -> list[Pair]:
    pairs: list[Pair] = []
    for turn in turns:
        said = pairs[-1].said if pairs else None
        if turn.role == "user":
            pairs.append(Pair(turn, None))
        elif said and said.key + 1 == turn.key:
            pairs[-1] = Pair(said, turn)
        else:
            pairs.append(Pair(None, turn))
    return pairs

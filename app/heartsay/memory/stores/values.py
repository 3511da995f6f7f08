"""How both records spell times, feelings and epochs."""

import json
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

from heartsay.memory.types import Entity, Fact, Feeling, Kind, Link, Mined, Role, Span, Turn, TurnFilter, VisitSpan

UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}


class Fields(Protocol):
    """A row of a table, or the properties of a node."""

    def __getitem__(self, name: str, /) -> Any: ...


def new_epoch() -> str:
    """A random mark that differs from every earlier one."""
    return secrets.token_hex(8)


def turn_fields(turn: Turn) -> dict[str, Any]:
    """A turn as plain values."""
    return {
        "key": turn.key,
        "id": turn.id,
        "session": turn.session,
        "role": turn.role,
        "speaker": turn.speaker,
        "text": turn.text,
        "time": _micros(turn.time),
        "feeling": dump_feeling(turn.feeling),
        "interrupted": turn.interrupted,
        "mined": int(turn.mined),
        "attempts": turn.attempts,
        "reasons": json.dumps(turn.reasons) if turn.reasons else None,
        "helpful": turn.helpful,
    }


def fact_fields(fact: Fact) -> dict[str, Any]:
    """A fact as plain values, without its edges."""
    return {
        "key": fact.key,
        "text": fact.text,
        "kind": fact.kind.value,
        "subject": fact.subject,
        "relation": fact.relation,
        "value": fact.value,
        "speaker": fact.speaker,
        "feeling": dump_feeling(fact.feeling),
        "valid_from": _micros(fact.valid_from),
        "valid_to": _micros(fact.valid_to),
        "recorded_at": _micros(fact.recorded_at),
        "closed_at": _micros(fact.closed_at),
        "happens_from": _micros(fact.happens.start if fact.happens else None),
        "happens_to": _micros(fact.happens.end if fact.happens else None),
        "followed_up_at": _micros(fact.followed_up_at),
        "origin": fact.origin,
        "confidence": fact.confidence,
        "evidence": json.dumps(fact.evidence, ensure_ascii=False),
    }


def dump_feeling(feeling: Feeling | None) -> str | None:
    """A feeling as JSON."""
    if feeling is None:
        return None
    return json.dumps({"label": feeling.label, "scores": {k: float(v) for k, v in feeling.scores.items()}})


def read_feeling(dumped: str) -> Feeling:
    """The inverse of `dump_feeling`."""
    return Feeling(**json.loads(dumped))


def read_reasons(dumped: str) -> dict[str, Any]:
    """A reply's reasons, from their JSON."""
    return dict(json.loads(dumped))


def filter_fields(wanted: TurnFilter) -> dict[str, Any]:
    """A filter as plain values, each None if it lets every turn through."""
    since, until = _micros(wanted.since), _micros(wanted.until)
    words = wanted.words.lower() or None
    return {"session": wanted.session, "role": wanted.role, "since": since, "until": until, "words": words}


def read_visit(row: Fields) -> VisitSpan:
    """A conversation's span, from its row."""
    return VisitSpan(row["id"], read_time(row["began"]), read_time(row["ended"]), row["turns"])


def read_turn(row: Fields) -> Turn:
    """A turn, from its row."""
    return Turn(
        id=row["id"],
        session=row["session"],
        role=ROLES[row["role"]],
        text=row["text"],
        time=read_time(row["time"]),
        feeling=read_feeling(row["feeling"]) if row["feeling"] else None,
        speaker=row["speaker"],
        interrupted=bool(row["interrupted"]),
        mined=Mined(row["mined"]),
        attempts=row["attempts"],
        key=row["key"],
        reasons=read_reasons(row["reasons"]) if row["reasons"] else None,
        helpful=None if row["helpful"] is None else bool(row["helpful"]),
    )


def read_fact(row: Fields, sources: Iterable[Fields], mentions: Iterable[Fields], links: Iterable[Fields]) -> Fact:
    """A fact, from its row and those of its sources, mentions and links."""
    dated = row["happens_from"] is not None
    return Fact(
        text=row["text"],
        kind=Kind(row["kind"]),
        subject=row["subject"],
        relation=row["relation"],
        value=row["value"],
        feeling=read_feeling(row["feeling"]),
        sources=tuple(each["turn"] for each in sources),
        valid_from=read_time(row["valid_from"]),
        recorded_at=read_time(row["recorded_at"]),
        valid_to=_optional_time(row["valid_to"]),
        closed_at=_optional_time(row["closed_at"]),
        happens=Span(read_time(row["happens_from"]), read_time(row["happens_to"])) if dated else None,
        speaker=row["speaker"],
        entities=tuple(Entity(each["kind"], each["name"]) for each in mentions),
        links=tuple(Link(each["relation"], f"f{each['target']}") for each in links),
        origin=row["origin"],
        confidence=row["confidence"],
        evidence=tuple(json.loads(row["evidence"] or "[]")),  # a node of format 1 has none
        followed_up_at=_optional_time(row["followed_up_at"]),
        key=row["key"],
    )


def _micros(time: datetime | None) -> int | None:
    return None if time is None else (time - UNIX_EPOCH) // MICROSECOND


def read_time(micros: int) -> datetime:
    """The instant that many microseconds after 1970, in UTC."""
    return UNIX_EPOCH + micros * MICROSECOND


def _optional_time(micros: int | None) -> datetime | None:
    return None if micros is None else read_time(micros)

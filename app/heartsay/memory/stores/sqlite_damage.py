"""Reading a row that the disk has damaged. SQLite keeps no checksums, so it hands such a row over as it is."""

import json
import sqlite3
from collections.abc import Callable
from typing import Any, TypeVar

from heartsay.memory.stores.values import ROLES, Fields, dump_feeling, read_feeling, read_reasons, read_time
from heartsay.memory.types import NEUTRAL, Kind, Mined

T = TypeVar("T")

UNREADABLE = (ValueError, TypeError, LookupError, OverflowError)
TIMES = ("time", "valid_from", "valid_to", "recorded_at", "closed_at", "happens_from", "happens_to", "followed_up_at")
# How each column is read, and what stands in for a value that cannot be. The assistant's words are no evidence.
STAND_INS: dict[str, tuple[Callable[[Any], object], object]] = {
    "role": (ROLES.__getitem__, "assistant"),
    "kind": (Kind, Kind.PROFILE.value),
    "mined": (Mined, Mined.MODEL.value),
    "feeling": (read_feeling, dump_feeling(NEUTRAL)),
    "evidence": (json.loads, "[]"),
    "reasons": (read_reasons, None),
    **dict.fromkeys(TIMES, (read_time, 0)),
}


class _Damaged(str):
    """Text with U+FFFD for its bad bytes. A user may have typed that character too, so the type is the mark."""


def decode(data: bytes) -> str:
    """A connection's `text_factory`. The default fails the whole query, and quotes the words in its error."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return _Damaged(data.decode(errors="replace"))


def salvage(row: sqlite3.Row, read: Callable[[Fields], T]) -> tuple[T, bool]:
    """What can be read of a row, and whether it is damaged."""
    try:
        return read(row), _Damaged in map(type, row)
    except UNREADABLE:
        return read({name: _readable(name, value) for name, value in dict(row).items()}), True


def _readable(name: str, value: object) -> object:
    if value is None or name not in STAND_INS:
        return value
    read, stand_in = STAND_INS[name]
    try:
        read(value)
    except UNREADABLE:
        return stand_in
    return value

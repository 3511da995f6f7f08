"""Reading a time in a file: ISO 8601, or a count since the Unix epoch."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from heartsay.errors import InputError
from heartsay.memory.checks import checked_time

# In seconds this is the year 5138, and in milliseconds 1973: above it, a number is in a finer unit.
MAX_EPOCH_SECONDS = 1e11
# 1973. A smaller number is more likely a year, a spreadsheet's day count or 20250311.
MIN_EPOCH_SECONDS = 1e8
# The clock of the machine that wrote the file may be ahead of this one.
SKEW = timedelta(days=1)
# Milliseconds before 2001 have this many digits, and so has 202503110930.
DIGITS_OF_OLD_MILLISECONDS = 12

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_YEAR, _MONTH, _DAY = r"(?:19|20)?\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_COMPACT = re.compile(
    rf"(?:{_YEAR}{_MONTH}{_DAY}|{_DAY}{_MONTH}{_YEAR}|{_MONTH}{_DAY}{_YEAR})(?:[01]\d|2[0-3])(?:[0-5]\d){{0,2}}"
    r"(?:\.\d+)?"
)
# Python reads the ".30" of "09.30" as 0.3 seconds, and the offset of "2025-03-11+01:00" as one o'clock.
_MISREAD = re.compile(r"\d{4}-?\d\d-?\d\d(?:\D\d\d(?::?\d\d)?[.,]|\+)")


def read_time(value: object, zone: tzinfo, now: datetime) -> datetime:
    """The instant in UTC. One that could be meant in two ways is refused."""
    text = str(value).strip()
    time = None
    with suppress(ValueError, OverflowError, OSError):
        if _NUMBER.fullmatch(text) and float(text) >= MIN_EPOCH_SECONDS:
            time = _since_epoch(text, now)
        elif not _MISREAD.match(text):
            time = datetime.fromisoformat(re.sub(r" ?(?:UTC|GMT)$", "Z", text.upper()))
    if time is None:
        raise InputError(
            f"The time {text[:40]!r} cannot be read: use ISO 8601 (2025-03-11T09:30:00Z) or epoch seconds."
        )
    return checked_time(time, zone)


def _since_epoch(text: str, now: datetime) -> datetime:
    seconds = float(text)
    for _ in ("milliseconds", "microseconds", "nanoseconds"):
        if seconds > MAX_EPOCH_SECONDS:
            seconds /= 1000
    time = datetime.fromtimestamp(seconds, UTC)
    unlikely = time > now + SKEW or len(text.partition(".")[0]) == DIGITS_OF_OLD_MILLISECONDS
    if unlikely and _COMPACT.fullmatch(text):
        raise InputError(
            f"The time {text[:40]!r} is either a date without separators, or an epoch time in {time.year}: "
            "use ISO 8601 (2025-03-11T09:30:00Z)."
        )
    return time

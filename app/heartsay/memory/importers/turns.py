"""Heartsay's own format for past turns: one object for each."""

from datetime import datetime, tzinfo

from heartsay.errors import InputError
from heartsay.memory.checks import checked_name, checked_text
from heartsay.memory.importers.times import read_time
from heartsay.memory.types import Turn

FIELDS = ("id", "session", "time", "role", "text")


def read_turn(record: object, zone: tzinfo, now: datetime) -> Turn:
    """The turn that a record gives, whatever the case of its keys."""
    if not isinstance(record, dict):
        raise InputError(f"This is not a turn: give an object with {', '.join(FIELDS)}.")
    fields = {key.strip().lower(): value for key, value in record.items()}
    if missing := [name for name in FIELDS if fields.get(name) is None]:
        raise InputError(f"This turn has no {', '.join(missing)}: each needs {', '.join(FIELDS)}.")
    role = str(fields["role"]).strip().lower()
    if role not in ("user", "assistant"):
        raise InputError(f"The role is {role[:40]!r}: use user or assistant.")
    if not isinstance(fields["text"], str):
        raise InputError("The text is not a string: put it in quotes.")
    speaker = fields.get("speaker")
    return Turn(
        id=_name("id", fields["id"]),
        session=_name("session", fields["session"]),
        role="user" if role == "user" else "assistant",
        text=checked_text(fields["text"]),
        time=read_time(fields["time"], zone, now),
        speaker=None if speaker is None or not str(speaker).strip() else _name("speaker", speaker).strip(),
    )


def _name(what: str, value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # a data frame's idea of 7
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InputError(f"The {what} is neither a string nor a whole number: put it in quotes.")
    return checked_name(what, str(value))

"""A user's reminders and timers. Each is one of their states, so an export holds it and erasing them removes it.

Each names the turn that its words came from, so that forgetting reaches it.
"""

from calendar import SATURDAY
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from heartsay.errors import InputError
from heartsay.memory import lexical
from heartsay.memory.access import Access, random_id
from heartsay.memory.checks import checked_time, storable
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import NEUTRAL, NOTES, Mined, Turn

MOST_REMINDERS = 100
# It is read aloud.
MAX_REMINDER_CHARS = 300
_PREFIX = "reminder:"


class Repeat(StrEnum):
    """How often a reminder comes back."""

    DAILY = "daily"
    WEEKDAYS = "weekdays"
    WEEKLY = "weekly"

    def first_from(self, due: datetime) -> datetime:
        """`due`, or for weekdays, the Monday after it if it falls at a weekend."""
        weekend = self is Repeat.WEEKDAYS and due.weekday() >= SATURDAY
        return due + timedelta(7 - due.weekday()) if weekend else due


class Reminder(BaseModel):
    """`text` is in the person's words, and may be empty. `source` is the id of the turn that they came from."""

    model_config = ConfigDict(frozen=True)

    id: str = Field(default_factory=lambda: random_id("r"), pattern="^r[0-9a-f]{12}$")
    text: Annotated[str, Field(max_length=MAX_REMINDER_CHARS)]
    due: Annotated[AwareDatetime, AfterValidator(lambda time: checked_time(time, UTC))]
    repeat: Repeat | None = None
    timer: bool = False
    source: str = ""

    def after(self, now: datetime, zone: tzinfo) -> Self | None:
        """What is left once it has been given: its next time by the clock in `zone`, if it repeats."""
        if not self.repeat:
            return None
        step, due = timedelta(7 if self.repeat is Repeat.WEEKLY else 1), self.due.astimezone(zone)
        due += step * max((now - due) // step, 1)
        while (due := self.repeat.first_from(due)) <= now:
            due += step
        return self.model_copy(update={"due": due.astimezone(UTC)})


class ReminderBook:
    """Every user's reminders. Each method may raise `StoreError`."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def all(self, user: str) -> list[Reminder]:
        """Soonest first. One that is overdue has not been given yet."""
        with self._access.reading(user) as record:
            return sorted(_stored(record), key=lambda each: each.due)

    def add(self, user: str, reminder: Reminder) -> None:
        """Keep a reminder that was asked for in a stored turn, unless that has since been forgotten."""
        with self._access.writing(user) as record:
            if record.turns([reminder.source]):
                _put(record, reminder)

    def write_in(self, user: str, reminder: Reminder) -> Reminder:
        """Keep a reminder that no turn asked for, or new words for one. They become a note, which gives no facts.

        Raises `InputError` if the user has `MOST_REMINDERS` others.
        """
        text, now = storable(reminder.text), self._access.now()
        note = Turn(random_id("t"), NOTES, "user", text, now, NEUTRAL, mined=Mined.MODEL)
        with self._access.writing(user) as record:
            if sum(each.id != reminder.id for each in _stored(record)) >= MOST_REMINDERS:
                raise InputError(f"There are {MOST_REMINDERS} reminders already: cancel one first.")
            _put(record, kept := reminder.model_copy(update={"text": text, "source": record.add_turn(note).id}))
        return kept

    def replace(self, user: str, old: Reminder, new: Reminder | None) -> bool:
        """Change a reminder, or with None remove it. False if it has been changed or removed since it was read."""
        with self._access.writing(user) as record:
            if old not in _stored(record):
                return False
            record.set_state(_PREFIX + old.id, new.model_dump_json().encode() if new else None)
        return True


def forget_reminders(record: UserRecord, left: Mapping[str, str], mentions: Callable[[str], bool]) -> None:
    """Remove the reminders that name what is being forgotten, or whose turn keeps only what is `left` of it."""
    for each in _stored(record):
        rest = left.get(each.source)
        if mentions(each.text) or (rest is not None and not (rest and lexical.covers(rest, each.text))):
            record.set_state(_PREFIX + each.id, None)


def _stored(record: UserRecord) -> Iterator[Reminder]:
    for key, value in record.states().items():
        with suppress(ValidationError, InputError):  # an imported state may hold anything
            if key.startswith(_PREFIX) and key == _PREFIX + (reminder := Reminder.model_validate_json(value)).id:
                yield reminder


def _put(record: UserRecord, reminder: Reminder) -> None:
    record.set_state(_PREFIX + reminder.id, reminder.model_dump_json().encode())

"""A user's reminders and timers, as JSON and as iCalendar."""

from datetime import UTC, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

import icalendar
from fastapi import APIRouter, Response
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints

from heartsay.dialogue.consent import read_consent
from heartsay.memory import MAX_REMINDER_CHARS, Reminder, Repeat
from heartsay.memory.checks import checked_time
from heartsay.perception import tidy
from heartsay.server.errors import Refusal
from heartsay.server.routes.memories import User, Zone
from heartsay.server.state import AppState, ServerState

CALENDAR = "text/calendar"
_RULES: dict[Repeat, dict[str, object]] = {
    Repeat.DAILY: {"freq": "daily"},
    Repeat.WEEKDAYS: {"freq": "weekly", "byday": ["MO", "TU", "WE", "TH", "FR"]},
    Repeat.WEEKLY: {"freq": "weekly"},
}

router = APIRouter(prefix="/v1/users/{user_id}", tags=["Reminders"])
Text = Annotated[str, StringConstraints(min_length=1, max_length=MAX_REMINDER_CHARS), Field(examples=["ring the ward"])]


class NewReminder(BaseModel):
    """A reminder to set."""

    model_config = ConfigDict(extra="forbid")

    text: Text
    due: AwareDatetime
    repeat: Repeat | None = None


class ReminderChange(BaseModel):
    """A field that is left out stays as it is. A null `repeat` makes it a single reminder."""

    model_config = ConfigDict(extra="forbid")

    text: Text | None = None
    due: AwareDatetime | None = None
    repeat: Repeat | None = None


class Given(BaseModel):
    """Which occurrence of a reminder the person has seen."""

    due: AwareDatetime = Field(description="The time that it was shown for.", examples=["2030-01-01T09:00:00Z"])


class Reminders(BaseModel):
    """A user's reminders and timers, soonest first."""

    reminders: list[Reminder]


@router.get("/reminders", summary="List the reminders")
def list_reminders(user: User, state: AppState) -> Reminders:
    """Soonest first. One that is overdue has not been given yet."""
    return Reminders(reminders=state.runtime.memory.reminders.all(user))


@router.post("/reminders", summary="Set a reminder", status_code=201)
def add_reminder(user: User, state: AppState, new: NewReminder) -> Reminder:
    """It is spoken in an open call, or given at the next visit. One whose time has passed is due at once."""
    _require_memory(state, user)
    return state.runtime.memory.reminders.write_in(
        user, Reminder(text=_words(new.text), due=new.due, repeat=new.repeat)
    )


@router.patch("/reminders/{reminder_id}", summary="Change a reminder")
def change_reminder(user: User, state: AppState, reminder_id: str, change: ReminderChange) -> Reminder:
    """Its earlier words stay in memory until they are forgotten."""
    _require_memory(state, user)
    book, old = state.runtime.memory.reminders, _found(state, user, reminder_id)
    repeat = change.repeat if "repeat" in change.model_fields_set else old.repeat
    new = old.model_copy(update={"due": checked_time(change.due or old.due, UTC), "repeat": repeat})
    if change.text is not None and (text := _words(change.text)) != old.text:
        return book.write_in(user, new.model_copy(update={"text": text}))
    if not book.replace(user, old, new):
        raise _not_found()
    return new


@router.delete("/reminders/{reminder_id}", summary="Cancel a reminder")
def cancel_reminder(user: User, state: AppState, reminder_id: str) -> Reminder:
    """The words that set it stay in memory. To remove both, forget its `source`."""
    if not state.runtime.memory.reminders.replace(user, old := _found(state, user, reminder_id), None):
        raise _not_found()
    return old


@router.post("/reminders/{reminder_id}/given", summary="Say that a reminder was seen")
def note_given(user: User, state: AppState, zone: Zone, reminder_id: str, given: Given) -> Reminders:
    """It goes, or moves on if it repeats. Nothing changes if a call has given it already. The answer is the list."""
    book = state.runtime.memory.reminders
    for each in book.all(user):
        if (each.id, each.due) == (reminder_id, given.due):
            book.replace(user, each, each.after(datetime.now(UTC), zone))
    return list_reminders(user, state)


@router.get(
    "/reminders.ics",
    summary="Export the reminders",
    response_class=Response,
    responses={200: {"description": "iCalendar.", "content": {CALENDAR: {}}}},
)
def export_reminders(user: User, state: AppState, own_zone: Zone) -> Response:
    """Each is an event with an alarm, so that a calendar can ring when Heartsay cannot."""
    memory, calendar, now = state.runtime.memory, icalendar.Calendar(), datetime.now(UTC)
    calendar.add("prodid", "-//Heartsay//Reminders//EN")
    calendar.add("version", "2.0")
    # One that repeats keeps its hour when the clocks change, which takes a zone with a name.
    zone = own_zone if isinstance(own_zone, ZoneInfo) else UTC
    for each in memory.reminders.all(user):
        summary, start = each.text or ("Timer" if each.timer else "Reminder"), each.due.astimezone(zone)
        event = icalendar.Event.new(uid=f"{each.id}@heartsay", summary=summary, start=start, stamp=now)
        if each.repeat:
            event.add("rrule", _RULES[each.repeat])
        alarm = icalendar.Alarm()
        for name, value in {"action": "DISPLAY", "description": summary, "trigger": timedelta()}.items():
            alarm.add(name, value)
        event.add_component(alarm)
        calendar.add_component(event)
    calendar.add_missing_timezones(first_date=(now - timedelta(366)).date())
    download = {"Content-Disposition": 'attachment; filename="heartsay-reminders.ics"'}
    return Response(calendar.to_ical(), media_type=CALENDAR, headers=download)


def _words(text: str) -> str:
    if words := tidy(text):
        return words
    raise Refusal(400, "invalid_input", "The reminder has no words: say what it is for.", param="text")


def _require_memory(state: ServerState, user: str) -> None:
    if not (state.runtime.settings.consent.memory and read_consent(state.runtime.memory, user).memory):
        raise Refusal(403, "memory_off", "Memory is off for this user, so no reminder can be kept: turn it on first.")


def _found(state: ServerState, user: str, reminder_id: str) -> Reminder:
    for each in state.runtime.memory.reminders.all(user):
        if each.id == reminder_id:
            return each
    raise _not_found()


def _not_found() -> Refusal:
    return Refusal(404, "reminder_not_found", "There is no such reminder: it may have been given or cancelled.")

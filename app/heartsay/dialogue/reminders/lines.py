"""What is said of reminders. It is written, as a time that is read back must be the one that was stored."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from heartsay.dialogue.prompt import ago, quoted
from heartsay.memory import MOST_REMINDERS, Reminder, Repeat

ASK_WHEN = "When shall I remind you?"
ASK_HOW_LONG = "How long shall I set it for?"
UNCLEAR_TIME = "I couldn't tell when you meant, so nothing is changed."
NONE_SET = "You have no reminders or timers."
NO_MEMORY = "I can't keep a reminder here, as my memory is off."
STORE_DOWN = "I can't reach my memory just now, so no reminder is set or changed. Please ask me again later."
FULL = f"You have {MOST_REMINDERS} reminders already. Cancel one first."
WHEN_TALKING = "I'll say it if we're talking then, or else when you're next here."
THIS_CALL_ONLY = "I can only say it while this call is open."
NEXT_MESSAGE = "I can't make a sound here, so I'll say it when you're next here after that."
# A longer list cannot be followed by ear.
MOST_LISTED = 5
# Within this, a reminder is on time.
PROMPT_ENOUGH = timedelta(minutes=2)


def confirmed(reminder: Reminder, now: datetime) -> str:
    """The read-back of a reminder or timer that is being set."""
    if reminder.timer:
        return f"Okay, your {_timer(reminder)} is set for {_length(reminder.due - now)}."
    return f"Okay, I'll remind you {_when(reminder, now)}{_words(reminder)}."


def cancelled(reminders: Sequence[Reminder], now: datetime) -> str:
    """The line that says which were cancelled."""
    return f"I've cancelled {_described(reminders, now)}."


def listed(reminders: Sequence[Reminder], now: datetime) -> str:
    """The line that says which are set, or that none is."""
    return f"You have {_described(reminders, now)}." if reminders else NONE_SET


def unmatched(reminders: Sequence[Reminder], now: datetime) -> str:
    """For a request to change or cancel that fits none of them, or more than one."""
    return f"I'm not sure which you mean, so nothing is changed. {listed(reminders, now)}" if reminders else NONE_SET


def given(reminder: Reminder, now: datetime) -> str:
    """The reminder itself."""
    due = reminder.due.astimezone(now.tzinfo)
    then = f"{ago(due, now)} at {_clock(due)}" if now - due > PROMPT_ENOUGH else ""
    if reminder.timer:
        return f"Your {_timer(reminder)} {f'ran out {then}' if then else 'is up'}."
    return f"{f'You had a reminder {then}' if then else 'Here is your reminder'}{_words(reminder)}."


def _described(reminders: Sequence[Reminder], now: datetime) -> str:
    items = [
        f"the {_timer(each)} with {_length(each.due - now)} left"
        if each.timer
        else f"a reminder {_when(each, now)}{_words(each)}"
        for each in reminders[:MOST_LISTED]
    ]
    return ", and ".join(items + [f"{len(reminders) - MOST_LISTED} more"] * (len(reminders) > MOST_LISTED))


def _timer(reminder: Reminder) -> str:
    return f"{quoted(reminder.text)} timer" if reminder.text else "timer"


def _words(reminder: Reminder) -> str:
    return f": {quoted(reminder.text)}" if reminder.text else ""


def _when(reminder: Reminder, now: datetime) -> str:
    due = reminder.due.astimezone(now.tzinfo)
    days, date = (due.date() - now.date()).days, f"on {due:%A} {due.day} {due:%B}"
    if reminder.repeat:
        day = "every " + {Repeat.DAILY: "day", Repeat.WEEKDAYS: "weekday", Repeat.WEEKLY: f"{due:%A}"}[reminder.repeat]
    elif days < 7:
        day = ago(due, now) if days < 0 else {0: "today", 1: "tomorrow"}.get(days, f"on {due:%A}")
    else:
        day = date if days < 365 else f"{date} {due.year}"
    return f"{day} at {_clock(due)}"


def _clock(time: datetime) -> str:
    return f"{time.hour % 12 or 12}{f':{time:%M}' * bool(time.minute)} {'AM' if time.hour < 12 else 'PM'}"


def _length(left: timedelta) -> str:
    minutes, seconds = divmod(max(round(left.total_seconds()), 0), 60)
    counts = {"hour": minutes // 60, "minute": minutes % 60, "second": seconds * (minutes < 10)}
    return " and ".join(f"{count} {unit}{'s' * (count > 1)}" for unit, count in counts.items() if count) or "no time"

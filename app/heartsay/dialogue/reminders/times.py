"""From the words that say when, to an instant. Days are found by `memory.dates`, and the time of day here."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from num2words import num2words

from heartsay.memory import Repeat
from heartsay.memory.dates import MONTHS, WEEKDAYS, find_expression

# The hour that each part of the day stands for. For a day alone, it is the morning's.
PARTS = {
    **{"morning": 9, "first thing": 8, "breakfast": 8, "lunch": 12, "afternoon": 15},
    **{"tea": 17, "evening": 18, "dinner": 18, "supper": 19, "tonight": 20, "night": 20, "bed": 22},
}
# With nothing to say which, an hour from this to eleven is in the morning, and an earlier one in the afternoon.
EARLIEST_HOUR = 7
# At night, an hour before this is after midnight.
SMALL_HOURS = 5
# Further off than this, a number has been misheard.
FURTHEST = timedelta(days=5 * 366)

_SECONDS = {"sec": 1, "min": 60, "h": 3600, "day": 86_400, "week": 7 * 86_400, "fortnight": 14 * 86_400}
_NUMBERS = {num2words(each).replace("-", " "): str(each) for each in range(99, -1, -1)}
_NUMBER = re.compile(rf"\b(?:{'|'.join(_NUMBERS)})\b")
_ORDINALS = {
    num2words(day, to="ordinal").replace("-", " "): num2words(day, to="ordinal_num") for day in range(31, 0, -1)
}
# "The second" is a day, and "a ten second timer" has none.
_ORDINAL = re.compile(rf"(?:{'|'.join(f'(?<={each} )' for each in ('the', *MONTHS))})(?:{'|'.join(_ORDINALS)})\b")
_WEEKDAY = "|".join(WEEKDAYS)
_UNIT = r"(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|fortnight)s?"
_REWRITES = [
    (re.compile(rf"\b{pattern}(?!\w)"), written)
    for pattern, written in [
        (r"(\d+) ?([ap])\.? ?m\.?", r"\1 \2m"),
        (r"(?:3 quarters|3/4) of an hour", "45 minutes"),
        (r"(?:a )?quarter (?:of an )?hour", "15 minutes"),
        (r"(?:a )?half (?:an )?hour", "30 minutes"),
        (r"half a minute", "30 seconds"),
        (rf"(?:a )?couple (?:of )?({_UNIT})", r"2 \1"),
        (rf"an? ({_UNIT})", r"1 \1"),
        (rf"(\d+) and a half ({_UNIT})", r"\1.5 \2"),
        (rf"(\d+) ({_UNIT}) and a half", r"\1.5 \2"),
        (r"(\d+) hours? and a quarter", r"\1.25 hours"),
        (r"(?:a )?quarter (past|after|to|till|before)", r"15 \1"),
        (r"half (?:past )?(\d+|noon|midnight)", r"30 past \1"),
        (r"(\d+) minutes (past|to) (\d+)", r"\1 \2 \3"),
        (r"(?:12 )?midnight", "12 am"),
        (r"(?:12 )?(?:noon|midday)", "12 pm"),
        (r"(\d+) oh? (\d)", r"\1:0\2"),
        (r"(\d{1,2}) hundred(?: hours)?", r"\1:00"),
    ]
]
_REPEATS = {
    Repeat.WEEKDAYS: re.compile(r"\b(?:(?:every|each) (?:week|work) ?day|weekdays)\b"),
    Repeat.DAILY: re.compile(r"\b(?:(?:every|each) ?(?:day\b|(?=morning|afternoon|evening|night))|daily|nightly)"),
    Repeat.WEEKLY: re.compile(rf"\b(?:(?:every|each) (?:week\b|(?={_WEEKDAY}))|weekly|(?=(?:{_WEEKDAY})s\b))"),
}
_LENGTH = re.compile(rf"\b(\d{{1,4}}(?:\.\d+)?) ?(?:more )?({_UNIT})\b")
_CLOCK = re.compile(
    r"\b(?:(?P<off>\d{1,2}) (?P<way>past|after|to|till|before) +)?"
    r"(?P<hour>\d{1,2})(?:[:. ]?(?P<minute>[0-5]\d))?\b(?: o'? ?clock)? *(?P<half>[ap]m\b)?"
)
_PART = re.compile(rf"\b({'|'.join(PARTS)})(?: ?time|s)?\b")
# Left over, these say something that has not been understood, and a guess would be a wrong time.
_UNREAD = re.compile(rf"\d|\b(?:every|each|monthly|yearly|before|after|earlier|{_WEEKDAY}|{_UNIT}|months?|years?)\b")


@dataclass(frozen=True)
class When:
    """The first instant at which a reminder is due, and how it repeats."""

    due: datetime
    repeat: Repeat | None = None


def in_digits(words: str) -> str:
    """The words in lower case, with their numbers, and their halves and quarters of an hour, in digits."""
    text = " ".join(re.sub(r"(?<=[a-z])-|-(?=[a-z])|[,?!]", " ", words.lower().replace("’", "'")).split())
    text = _ORDINAL.sub(lambda found: _ORDINALS[found[0]], text)
    text = _NUMBER.sub(lambda found: _NUMBERS[found[0]], text)
    for pattern, written in _REWRITES:
        text = pattern.sub(written, text)
    return " ".join(text.split())


def is_length(words: str) -> bool:
    """Whether the words are only a length of time."""
    return bool(_LENGTH.fullmatch(in_digits(words)))


def resolve(words: str, now: datetime, was: datetime | None = None) -> When | None:
    """The next time after `now` that the words name, in its zone, or None if they name none for certain.

    For a change to a time that `was` set, whichever of the day and the hour goes unsaid is kept.
    """
    text, repeat = in_digits(words), None
    for kind, pattern in _REPEATS.items():
        if not repeat and pattern.search(text):
            text, repeat = re.sub(rf"\b({_WEEKDAY})s\b", r"\1", pattern.sub(" ", text)), kind
    length = sum((_length(*each) for each in _LENGTH.findall(text)), timedelta())
    text, was = _LENGTH.sub(" ", text), was and was.astimezone(now.tzinfo)
    if length > FURTHEST:
        return None
    if length.seconds or (length and "hour" in words.lower()):
        return _elapsed(length, text, now, was) if not repeat else None
    part = found[1] if (found := _PART.search(text)) else ""
    day, text, weekday = _day(text, now)
    if length:
        day = (was.date() if was and "later" in text else day or now.date()) + length
    clock = _CLOCK.search(text)
    if _UNREAD.search(_CLOCK.sub(" ", text, count=1)) or not (clock or part or day):
        return None
    times = _times(clock, part) if clock else [timedelta(hours=PARTS[part or "morning"])]
    if was:
        then = timedelta(hours=was.hour, minutes=was.minute)
        times = sorted(times, key=lambda each: abs(each - then)) if clock or part else [then]
    first = day or max(was or now, now).date()
    days = [first, first + timedelta(7 if weekday else 1)] if weekday or not day else [first]
    # Today, the hour that comes first is meant: at five in the morning, "at six" is not the evening.
    hours = {each: sorted(times) if each == now.date() and not was else times for each in days}
    due = (datetime.combine(each, time(), now.tzinfo) + hour for each in days for hour in hours[each])
    if (soonest := next((each for each in due if now < each < now + FURTHEST), None)) is None:
        return None
    return When(Repeat.WEEKDAYS.first_from(soonest) if repeat is Repeat.WEEKDAYS else soonest, repeat)


def _length(count: str, unit: str) -> timedelta:
    return timedelta(seconds=float(count) * next(each for name, each in _SECONDS.items() if unit.startswith(name)))


def _elapsed(length: timedelta, rest: str, now: datetime, was: datetime | None) -> When | None:
    """Hours and minutes are counted in UTC, as they pass whatever the clocks do."""
    start = now
    if was and (shift := re.search(r"\b(?:later|earlier|another)\b", rest)):
        start, length, rest = was, -length if shift[0] == "earlier" else length, rest.replace(shift[0], "")
    due = (start.astimezone(UTC) + length).astimezone(now.tzinfo)
    return None if _UNREAD.search(rest) or "tomorrow" in rest or due <= now else When(due)


def _day(text: str, now: datetime) -> tuple[date | None, str, bool]:
    """The first day that the text names, the text without it, and whether it was only a day of the week."""
    assert now.tzinfo
    if re.search(r"\d(?:st|nd|rd|th)\b", text):
        text = re.sub(rf"\b(?:{_WEEKDAY})\b", "", text)
        if not re.search(rf"\b(?:{'|'.join(each[:3] for each in MONTHS)})", text):
            text = re.sub(r"(?:on )?(?:the )?\b(?=\d+(?:st|nd|rd|th)\b)", "on the ", text, count=1)
        text = re.sub(
            r"(?<=[a-z]{3} )on (?=the \d)", "on " * (not re.search(r"(?:ary|ber|[^a]y|il|ch|ne|st) on", text)), text
        )
    text = re.sub(rf"\b(?:on )?((?:next |this (?:coming )?)?(?:{_WEEKDAY}))\b", r"on \1", text)
    text = " ".join(f"it is due {text}".split())
    if not (found := find_expression(text, now, now.tzinfo)):
        return None, text, False
    return found[1].start.date(), text.replace(found[0], " ", 1), bool(re.fullmatch(rf"\w+ (?:{_WEEKDAY})", found[0]))


def _times(clock: re.Match[str], part: str) -> list[timedelta]:
    """What a clock time may mean, likeliest first, as the time since midnight."""
    hour, minutes = int(clock["hour"]), int(clock["minute"] or 0)
    minutes += int(clock["off"] or 0) * (1 if clock["way"] in ("past", "after") else -1)
    if hour > 23:
        return []
    if hour > 12 or (clock["hour"].startswith("0") and not clock["half"]):
        hours = [hour]
    elif part in ("night", "tonight") and clock["half"] != "pm" and hour % 12 < SMALL_HOURS:
        hours = [hour % 12 + 24]
    elif clock["half"]:
        hours = [hour % 12 + 12 * (clock["half"] == "pm")]
    elif part:
        hours = [hour % 12 + 12 * (PARTS[part] > 12 or (PARTS[part] == 12 and hour % 12 < EARLIEST_HOUR))]
    else:
        hours = [hour, hour + 12] if EARLIEST_HOUR <= hour < 12 else [hour % 12 + 12, hour % 12]
    return [timedelta(hours=each, minutes=minutes) for each in hours]

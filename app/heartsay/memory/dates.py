"""Finding the days that a text speaks of, counted from when it was said."""

import calendar
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, tzinfo

from num2words import num2words

from heartsay.memory.types import Span

Days = tuple[date, date]
"""A first day, and the day after the last."""

# Spelled out, as `calendar.month_name` follows the locale.
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
COUNTS = {"a": 1, "a couple of": 2, "a couple": 2, "a few": 3, "few": 3} | {
    word: count for count, word in enumerate(_NUMBERS, 1)
}
NEAR_DAYS = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "tomorrow": 1,
}
STEPS = {"last": -1, "this past": -1, "this coming": 0, "this": 0, "next": 1}

_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_UNIT = r"(?P<unit>day|weekend|week|month|year)s?"
_COUNT = rf"(?P<count>\d{{1,2}}|{'|'.join(COUNTS)})"
_WEEKDAY = rf"(?P<weekday>{'|'.join(WEEKDAYS)})"
_STEP = rf"(?<!the )(?P<step>{'|'.join(STEPS)})"
_NO_HABIT = r"(?! (?:morning|afternoon|evening|night)s)"
_FUTURE = re.compile(
    r"\b(?:will|going to|gonna|next|coming|is|are|am|have (?:an?|my|to)|due|starts?|fly|leave|by)\b"
    r"|'(?:ll|m|re|ve got)\b|'s on\b"
)
# "I'm worried about Friday" looks ahead, for all its -ed.
_PAST = re.compile(
    r"\b(?:was|were|did|had|went|saw|met|last|since|ago"
    r"|(?!worried|scared|stressed|excited|terrified|overwhelmed|booked|scheduled|supposed)\w{2,}[^e\W]ed)\b"
)
# A year says when on any day. So does a day of a month, as a birthday must not be given this year's.
_FIXED = re.compile(rf"\d{{4}}|^(?=.*\d).*\b{_MONTH}\b")
_PREPOSITION = "by|since|until|till|for|from|of|to|before|after"
SHORTEST_YEAR = 364
_ORDINALS = {num2words(day, to="ordinal"): num2words(day, to="ordinal_num") for day in range(1, 32)}
_ORDINAL = "|".join(word.replace("-", "[- ]") for word in _ORDINALS)
# "On the second" is a day only if no noun follows.
_SPELLED_DAY = re.compile(
    rf"\b((?:{'|'.join(MONTHS)}) (?:the )?|the )({_ORDINAL})(?= of (?:{'|'.join(MONTHS)})\b| (?:at|for|and) |[.,]|$)",
    re.IGNORECASE,
)


def find_span(text: str, said: datetime, zone: tzinfo) -> Span | None:
    """The days that a text names, or None. The most exact kind of expression wins."""
    found = find_expression(text, said, zone)
    return found[1] if found else None


def find_expression(text: str, said: datetime, zone: tzinfo) -> tuple[str, Span] | None:
    """As `find_span`, with the words that name those days."""
    lowered = " ".join(text.lower().split())
    ahead = bool(_FUTURE.search(lowered)) and not _PAST.search(lowered)
    for pattern, resolve in _RULES:
        if match := pattern.search(lowered):
            try:
                first, end = resolve(match.groupdict(), said.astimezone(zone).date(), ahead)
                return match[0], Span(datetime.combine(first, time(), zone), datetime.combine(end, time(), zone))
            except (ValueError, OverflowError):  # 31 February
                continue
    return None


def with_day_numbers(text: str) -> str:
    """The text with "the twenty-fifth" as "the 25th"."""
    return _SPELLED_DAY.sub(lambda found: found[1] + _ORDINALS[found[2].lower().replace(" ", "-")], text)


def with_fixed_date(text: str, said: datetime, zone: tzinfo) -> str:
    """The text with a "yesterday" or a "next month" put as the date that it meant, so that it holds on any day."""
    if not (found := find_expression(text, said, zone)) or _FIXED.search(found[0]):
        return text
    words, (start, end) = found
    days, month = (end.date() - start.date()).days, f"{MONTHS[start.month - 1].title()} {start.year}"
    if days == 1 and re.search("few|couple", words):
        preposition, date_words = "around", f"{start.day} {month}"
    elif days == 1:
        preposition, date_words = "on", f"{WEEKDAYS[start.weekday()].title()} {start.day} {month}"
    elif days == len(WEEKDAYS):
        preposition, date_words = "in", f"the week of {start.day} {month}"
    elif days < len(WEEKDAYS):
        preposition, date_words = "on", f"the weekend of {start.day} {month}"
    else:
        preposition, date_words = "in", month if (end - start).days < SHORTEST_YEAR else str(start.year)

    def fixed(match: re.Match[str]) -> str:
        if match["owns"]:
            return f"{match[0]} ({date_words})"
        own = match["after"] or "".join(re.findall(rf"^(?:{_PREPOSITION}) ", words)) or f"{preposition} "
        return (own.capitalize() if match.start() == 0 else own) + date_words

    pattern = rf"\b(?P<after>(?:{_PREPOSITION}) )?(?:the )?{re.escape(words)}(?P<owns>'s)?"
    return re.sub(pattern, fixed, text, count=1, flags=re.IGNORECASE)


def without_dates(text: str) -> str:
    """The text less its date expressions, which say when and not what."""
    for pattern, _ in _RULES:
        text = re.sub(pattern.pattern, " ", text, flags=re.IGNORECASE)
    return text


def _one_day(day: date) -> Days:
    return day, day + timedelta(1)


def _month(year: int, month: int) -> Days:
    year, index = divmod(year * 12 + month - 1, 12)
    first = date(year, index + 1, 1)
    return first, first + timedelta(calendar.monthrange(year, index + 1)[1])


def _shifted(today: date, unit: str, steps: int) -> Days:
    monday = today - timedelta(today.weekday()) + timedelta(weeks=steps)
    match unit:
        case "day":
            return _one_day(today + timedelta(steps))
        case "week":
            return monday, monday + timedelta(7)
        case "weekend":
            return monday + timedelta(5), monday + timedelta(7)
        case "month":
            return _month(today.year, today.month + steps)
        case _:
            return date(today.year + steps, 1, 1), date(today.year + steps + 1, 1, 1)


def _calendar(found: dict[str, str], today: date, ahead: bool) -> Days:
    name, day = found["month"], int(found.get("day") or 0)
    month = int(name) if name.isdigit() else [each[:3] for each in MONTHS].index(name[:3]) + 1
    if found.get("year"):
        year = int(found["year"])
    else:
        named, now = (month, day or today.day), (today.month, today.day)
        year = today.year + (int(named < now) if ahead else -int(named > now))
    return _one_day(date(year, month, day)) if found.get("day") else _month(year, month)


def _stepped_month(found: dict[str, str], today: date, ahead: bool) -> Days:
    month, step = MONTHS.index(found["month"]) + 1, STEPS[found["step"]]
    crosses_year = (step < 0 and month >= today.month) or (step > 0 and month <= today.month)
    return _month(today.year + step * crosses_year, month)


def _weekday(found: dict[str, str], today: date, ahead: bool) -> Days:
    gap = WEEKDAYS.index(found["weekday"]) - today.weekday()
    step = STEPS.get(found.get("step") or "", 0)
    if step > 0 or (step == 0 and ahead):
        return _one_day(today + timedelta(gap % 7 or 7 * step))
    return _one_day(today - timedelta(-gap % 7 or 7 * -step))


def _weekday_of_week(found: dict[str, str], today: date, ahead: bool) -> Days:
    monday, _ = _shifted(today, "week", STEPS[found["step"]])
    return _one_day(monday + timedelta(WEEKDAYS.index(found["weekday"])))


def _near_weekend(found: dict[str, str], today: date, ahead: bool) -> Days:
    return _shifted(today, "weekend", 0 if ahead or today.weekday() >= WEEKDAYS.index("saturday") else -1)


def _day_of_month(found: dict[str, str], today: date, ahead: bool) -> Days:
    day = int(found["day"])
    first, _ = _month(today.year, today.month + (int(day < today.day) if ahead else -int(day > today.day)))
    return _one_day(first.replace(day=day))


def _counted(sign: int) -> Callable[[dict[str, str], date, bool], Days]:
    def resolve(found: dict[str, str], today: date, ahead: bool) -> Days:
        return _shifted(today, found["unit"], sign * (COUNTS.get(found["count"]) or int(found["count"])))

    return resolve


_RULES: list[tuple[re.Pattern[str], Callable[[dict[str, str], date, bool], Days]]] = [
    (re.compile(rf"\b{pattern}\b"), resolve)
    for pattern, resolve in [
        (rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)", _calendar),
        (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar),
        (rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _calendar),
        (rf"{_MONTH}(?:,| of)? {_YEAR}", _calendar),
        (
            rf"(?P<near>{'|'.join(NEAR_DAYS)})",
            lambda found, today, _: _shifted(today, "day", NEAR_DAYS[found["near"]]),
        ),
        (rf"{_COUNT} {_UNIT} ago", _counted(-1)),
        (rf"in {_COUNT} {_UNIT}(?! ago)", _counted(1)),
        (rf"{_COUNT} {_UNIT} from now", _counted(1)),
        (r"in a fortnight", lambda _, today, __: _one_day(today + timedelta(14))),
        (rf"{_WEEKDAY},? {_STEP} week", _weekday_of_week),
        (rf"{_STEP} week,? on {_WEEKDAY}", _weekday_of_week),
        (rf"{_STEP} {_WEEKDAY}", _weekday),
        (rf"(?:(?:on|by|since|until) |(?<= is )|(?<= was )|(?<= due )){_WEEKDAY}{_NO_HABIT}", _weekday),
        (
            rf"{_STEP} (?P<unit>weekend|week|month|year)",
            lambda found, today, _: _shifted(today, found["unit"], STEPS[found["step"]]),
        ),
        (r"(?:over|at|on) the weekend", _near_weekend),
        (r"on the (?P<day>\d{1,2})(?:st|nd|rd|th)(?! floor| street| avenue| attempt| try| day| of)", _day_of_month),
        (
            r"(?:to|until|by) the (?P<day>\d{1,2})(?:st|nd|rd|th)(?=[.,]|$| at )",
            lambda found, today, _: _day_of_month(found, today, True),
        ),
        (rf"{_STEP}(?<!this) (?P<month>{'|'.join(MONTHS)})", _stepped_month),
        # Alone, "May" and "2019" are a verb and a room number as often as a date.
        (
            rf"(?:in|during|since|early|late|mid|end of|start of|week of) (?P<month>{'|'.join(MONTHS)})",
            _calendar,
        ),
        (
            rf"(?:in|during|since|of|summer|winter|spring|autumn|fall) {_YEAR}",
            lambda found, today, _: _shifted(today, "year", int(found["year"]) - today.year),
        ),
    ]
]

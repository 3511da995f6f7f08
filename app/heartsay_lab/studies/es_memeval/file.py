"""The layout of ES-MemEval's `evo_emo.json`, with a class for each kind of object. Only what is used is required."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from heartsay.errors import InputError
from heartsay_lab.harness import read_json

# The published file has 4.5 MB.
MAX_MEGABYTES = 100
# Far more than a turn or a summary, and within what memory stores.
MAX_TEXT = 20_000
# With the month in words or the year first, no day can be taken for a month.
_DATES = ("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S")
_YEARS = range(1900, 2200)


def _as_text(value: object) -> object:
    """Ids and answers may be bare numbers. An accent or a space scores the same however it was typed."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).replace("\xa0", " ")
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return str(value).removesuffix(".0") if is_number else value


def _lowered(value: object) -> object:
    return " ".join(value.replace("_", " ").lower().split()) if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [] if value is None else [value] if isinstance(value, str) else value


def _time(value: object) -> datetime:
    text = " ".join(str(value).replace(",", " ").split())
    readings = []
    with suppress(ValueError):
        readings.append(datetime.fromisoformat(re.sub(r" ?(?:UTC|GMT)$", "Z", text.upper())))
    for form in (day + clock for day in _DATES for clock in _CLOCKS):
        with suppress(ValueError):
            readings.append(datetime.strptime(text, form).replace(tzinfo=UTC))
    if not readings or readings[0].year not in _YEARS:
        raise ValueError(f"{text[:40]!r} is not a date like 2024-08-15")
    # The day is kept as it was written, whatever the offset.
    return readings[0].replace(tzinfo=UTC)


Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT), BeforeValidator(_as_text)]
Filled = Annotated[Text, StringConstraints(min_length=1)]
Id = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$"),
    BeforeValidator(_as_text),
]
References = Annotated[list[Text], BeforeValidator(_listed)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, fields: object) -> object:
        return {name.strip().lower(): each for name, each in fields.items()} if isinstance(fields, dict) else fields


class Utterance(_Part):
    """One turn of a session."""

    idx: Id
    role: Annotated[Literal["seeker", "supporter"], BeforeValidator(_lowered)]
    content: Text


class Observation(_Part):
    """Something that a session shows about the seeker."""

    content: Text


class Session(_Part):
    """One past conversation."""

    id: Id
    timestamp: Annotated[datetime, BeforeValidator(_time)]
    summary: Text
    dialogue: list[Utterance]
    observation: list[Observation]


class Event(_Part):
    """A life event, and any session in which it came up."""

    id: Id
    conv_id: Text | None = None


class Question(_Part):
    """A question or a request for a summary, with its reference answer."""

    idx: Id
    capability: Annotated[Filled, BeforeValidator(_lowered)]
    question: Filled
    answer: Text
    evidence: References


class QuestionGroup(_Part):
    """Questions whose `idx` counts within the group."""

    id: Id
    questions: list[Question]


class Topic(_Part):
    """What the seeker brings to a new dialogue."""

    idx: Id
    topic: Filled
    psychological_condition: Text
    physical_condition: Text
    more_details: Text
    related_sessions: References


class BasicInfo(_Part):
    """Who the seeker is."""

    name: Id


class Seeker(_Part):
    """One user of the file."""

    id: Id
    basic_info: BasicInfo
    event_experience: list[Event]
    dialog_history: list[Session] = Field(min_length=1)
    questions: list[QuestionGroup]
    summaries: list[Question]
    subsequent_topics: list[Topic]


def read_seekers(path: Path) -> list[Seeker]:
    """The users of a file. Raises `InputError`, naming the first field that differs from the layout."""
    with suppress(OSError):  # reading it says why
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            raise InputError(f"{path} is over {MAX_MEGABYTES} MB: split it by user.")
    data = read_json(path, "an ES-MemEval file")
    try:
        seekers = TypeAdapter(list[Seeker]).validate_python(data if isinstance(data, list) else [data])
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        raise _differs(path, f"{where} is wrong ({first['msg']})") from None
    if not seekers:
        raise _differs(path, "it holds no user")
    _refuse_repeats(path, [each.id for each in seekers], "[{}].id")
    for at, seeker in enumerate(seekers):
        _refuse_repeats(path, [each.id for each in seeker.dialog_history], f"[{at}].dialog_history[{{}}].id")
        if not any(turn.content for session in seeker.dialog_history for turn in session.dialogue):
            raise _differs(path, f"[{at}].dialog_history holds no dialogue")
    return seekers


def _refuse_repeats(path: Path, ids: list[str], field: str) -> None:
    seen = set()
    for at, each in enumerate(ids):
        if each.casefold() in seen:
            raise _differs(path, f"{field.format(at)} repeats {each!r}")
        seen.add(each.casefold())


def _differs(path: Path, problem: str) -> InputError:
    return InputError(f"{path}: {problem}. Give a file in the layout of evo_emo.json.")

"""Moving a user whole between stores, as JSON Lines: a header, then turns, facts and states."""

import base64
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, JsonValue, TypeAdapter, ValidationError

from heartsay.errors import InputError
from heartsay.memory.checks import checked_name, checked_text, checked_time, storable
from heartsay.memory.importers import History, Record, bad_line
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import Entity, Fact, Feeling, Kind, Link, Mined, Role, Span, Turn

logger = logging.getLogger(__name__)

MARK = "heartsay_export"
# Raise this when an older Heartsay would misread an export. It ignores fields that it does not know.
VERSION = 1
# Far above any retry limit, and within every back end's integers.
MAX_ATTEMPTS = 1_000_000
# Most turns have neither, and are exported without them.
_OPTIONAL = ("reasons", "helpful")

Name = Annotated[str, AfterValidator(lambda name: checked_name("name", name))]
Text = Annotated[str, AfterValidator(checked_text)]
Words = Annotated[str, AfterValidator(storable)]
Time = Annotated[AwareDatetime, AfterValidator(lambda time: checked_time(time, UTC))]
Share = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Feeling(BaseModel):
    label: Words
    scores: dict[Words, Share]


class _Turn(BaseModel):
    type: Literal["turn"]
    id: Name
    session: Name
    role: Role
    text: Text
    time: Time
    feeling: _Feeling | None
    speaker: Name | None
    interrupted: bool
    mined: Mined
    attempts: int = Field(ge=0, le=MAX_ATTEMPTS)
    reasons: dict[str, JsonValue] | None = None
    helpful: bool | None = None


class _Fact(BaseModel):
    type: Literal["fact"]
    id: str = Field(pattern=r"^f[1-9][0-9]{0,15}$")
    text: Text
    kind: Kind
    subject: Words
    relation: Words
    value: Words
    feeling: _Feeling
    sources: tuple[Name, ...]
    valid_from: Time
    recorded_at: Time
    valid_to: Time | None
    closed_at: Time | None
    happens: tuple[AwareDatetime, AwareDatetime] | None
    speaker: Name | None
    entities: tuple[tuple[Words, Words], ...]
    links: tuple[tuple[Words, str], ...]
    origin: Words
    confidence: Share
    followed_up_at: Time | None
    evidence: tuple[Words, ...] = ()


class _State(BaseModel):
    type: Literal["state"]
    key: Name
    base64: str = Field(pattern=r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$")


_LINE: TypeAdapter[_Turn | _Fact | _State] = TypeAdapter(Annotated[_Turn | _Fact | _State, Field(discriminator="type")])


@dataclass
class Export:
    """What a file holds. Facts have the file's own keys."""

    history: History = field(default_factory=lambda: History([]))
    facts: list[Fact] = field(default_factory=list)
    fact_lines: list[int] = field(default_factory=list)
    states: dict[str, bytes] = field(default_factory=dict)


def export_user(record: UserRecord) -> Iterator[dict[str, Any]]:
    """Every line of a user's export. Embeddings are left out, as any embedder makes them again."""
    turns, states = list(record.all_turns()), record.states()
    facts = sorted(record.facts(history=True), key=lambda fact: fact.key)
    if damaged := record.damaged():
        for id in damaged:
            logger.warning("Memory %s is damaged on disk. Its readable part is exported: check it, or forget it.", id)
        # Where the damage is in a turn's id, its facts still name the old one, and import would refuse them.
        ids = {turn.id for turn in turns}
        facts = [replace(fact, sources=tuple(id for id in fact.sources if id in ids)) for fact in facts]
    yield {MARK: VERSION, "turns": len(turns), "facts": len(facts), "states": len(states)}
    for turn in turns:
        fields = {name: _plain(getattr(turn, name)) for name in _Turn.model_fields if name != "type"}
        yield {"type": "turn"} | {name: it for name, it in fields.items() if it is not None or name not in _OPTIONAL}
    for fact in facts:
        yield {"type": "fact"} | {name: _plain(getattr(fact, name)) for name in _Fact.model_fields if name != "type"}
    for key in sorted(states):
        yield {"type": "state", "key": key, "base64": base64.b64encode(states[key]).decode()}


def is_header(record: object) -> bool:
    """Whether a file that begins with this is an export."""
    return isinstance(record, dict) and MARK in record


def _plain(value: object) -> object:
    match value:
        case datetime():
            return value.isoformat()
        case Feeling():
            return {"label": value.label, "scores": dict(value.scores)}
        case Kind() | Mined():
            return value.value
        case tuple():
            return [_plain(each) for each in value]
        case _:
            return value


def read_export(path: Path, records: Iterator[Record]) -> Export:
    """Check a whole export, from its header on."""
    line, header = next(records)
    if not isinstance(header, dict) or not isinstance(version := header.get(MARK), int):
        raise bad_line(path, line, "This is not the header of an export: export the user again.")
    if version > VERSION:
        raise bad_line(path, line, f"The export has version {version}; this reads up to {VERSION}: upgrade Heartsay.")
    export = Export()
    for line, record in records:
        try:
            _add_line(export, line, _LINE.validate_python(record))
        except ValidationError as error:
            # Pydantic's own message would quote the user's words.
            where = "".join(map(str, error.errors()[0]["loc"][1:2])) or "type"
            raise bad_line(path, line, f"The field {where!r} is missing or unreadable: correct it.") from None
        except InputError as error:
            raise bad_line(path, line, str(error)) from None
    for name, held in (("turns", export.history.turns), ("facts", export.facts), ("states", export.states)):
        if header.get(name) != len(held):
            raise bad_line(path, line, f"The header counts other than the {len(held)} {name} here: export again.")
    turns, facts = {turn.id for turn in export.history.turns}, Counter(fact.id for fact in export.facts)
    for line, fact in zip(export.fact_lines, export.facts, strict=True):
        if facts[fact.id] > 1:
            raise bad_line(path, line, f"The id {fact.id!r} names two facts: give each its own.")
        if not turns.issuperset(fact.sources) or not all(link.target in facts for link in fact.links):
            raise bad_line(path, line, "This fact refers to a turn or fact that the file lacks: export again.")
    return export


def _add_line(export: Export, line: int, read: _Turn | _Fact | _State) -> None:
    if isinstance(read, _State):
        export.states[read.key] = base64.b64decode(read.base64)
        return
    fields = read.model_dump(exclude={"type"})
    fields["feeling"] = Feeling(**fields["feeling"]) if read.feeling else None
    if isinstance(read, _Turn):
        export.history.turns.append(Turn(**fields))
        export.history.lines.append(line)
        return
    fields["key"] = int(fields.pop("id")[1:])
    fields["happens"] = Span(*read.happens) if read.happens else None
    fields["entities"] = tuple(Entity(*each) for each in read.entities)
    fields["links"] = tuple(Link(*each) for each in read.links)
    export.facts.append(Fact(**fields))
    export.fact_lines.append(line)

"""What a new claim does to the facts on record: repeat one, replace one, take one back, or add one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo

from heartsay.memory import lexical
from heartsay.memory.dates import find_span
from heartsay.memory.statements import SELF, Claim, normal
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import NEUTRAL, Entity, Fact, Kind, Link, Turn

# A subject has one of each at a time, so a new value ends the old. Any other relation only gathers values.
SINGLE_VALUED = frozenset({"name", "age", "home", "employer", "job", "favourite", "kin", "status", "wants"})
OPPOSITES = {"likes": "dislikes", "dislikes": "likes"}
# "I moved to Paris in 1990" tells of an event, and not of where the user lives now.
LONG_AGO = timedelta(days=365)
# What "I gave up ..." can end. An event stays true, and a dislike outlasts giving something up.
CAN_END = ("does", "has", "likes", "aims to", "employer", "job", "is", "about")
# The rules and the user are certain of what a fact is; the model's kind is a guess that code has checked.
CONFIDENCE = {"model": 0.8}
FOLLOWS, REPLACES, CORRECTS = "follows", "replaces", "corrects"


def learn(
    record: UserRecord, claim: Claim, turn: Turn, now: datetime, zone: tzinfo, links: Iterable[Link] = ()
) -> Fact | None:
    """Apply a claim that a stored turn made. Return the fact, if it is a new one."""
    subject = subject_of(turn, claim.subject)
    happens = find_span(claim.text, turn.time, zone)
    value = normal(claim.value)
    if claim.kind is Kind.EVENT and happens:  # two visits to the dentist are two events
        value = f"{value} @{happens.start.date()}"
    if claim.relation in SINGLE_VALUED and happens and turn.time - happens.end > LONG_AGO:
        claim = replace(claim, kind=Kind.EVENT, relation="did")
    if claim.relation in ("ended", "left work"):
        close(record, _ended(record, claim, subject), turn, now)
    if claim.denied:
        close(record, _denied(record, claim, subject, value), turn, now)
        return None
    if claim.kind is not Kind.STRESSOR and record.restate(subject, claim.relation, value, turn.id):
        return None
    rivals = rivals_of(record, subject, claim.relation, value)
    # An import can bring an old statement after the one that ended it.
    ended = min((fact.valid_from for fact in rivals if fact.valid_from > turn.time), default=None)
    replaced = [] if ended else rivals
    close(record, replaced, turn, now)
    entities = tuple(dict.fromkeys(_linked(record, claim, turn)))
    for entity in entities:
        _claim_name(record, entity)
    return record.add_fact(
        Fact(
            text=claim.text,
            kind=claim.kind,
            subject=subject,
            relation=claim.relation,
            value=value,
            feeling=turn.feeling or NEUTRAL,
            sources=(turn.id,),
            valid_from=turn.time,
            valid_to=ended,
            recorded_at=now,
            closed_at=now if ended else None,
            happens=happens,
            speaker=turn.speaker,
            entities=entities,
            links=(*(Link(REPLACES, fact.id) for fact in replaced), *links),
            origin=claim.origin,
            confidence=CONFIDENCE.get(claim.origin, 1.0),
        )
    )


def subject_of(turn: Turn, subject: str = SELF) -> str:
    """A subject as the record keeps it: two speakers' selves are two subjects."""
    return f"{turn.speaker.casefold()}: {subject}" if turn.speaker else subject


def close(record: UserRecord, facts: Iterable[Fact], turn: Turn, now: datetime) -> None:
    """End those of these facts that were told before this turn. They stay as history."""
    for fact in facts:
        if fact.valid_from <= turn.time:
            record.update_fact(replace(fact, valid_to=turn.time, closed_at=now))


def rivals_of(record: UserRecord, subject: str, relation: str, value: str) -> list[Fact]:
    """The current facts that cannot hold together with this one."""
    if relation in SINGLE_VALUED:
        return record.facts_on(subject, relation)
    return record.facts_on(subject, OPPOSITES[relation], value) if relation in OPPOSITES else []


def plainly_corrects(fact: Fact, old: Fact) -> bool:
    """Whether a fact that replaces another can only be a correction: it was written in, and would not end the other."""
    if fact.relation in SINGLE_VALUED:
        ends_it = fact.relation == old.relation
    else:
        ends_it = (OPPOSITES.get(fact.relation), fact.value) == (old.relation, old.value)
    return fact.origin == "user" and not (ends_it and fact.subject == old.subject)


def timeline(record: UserRecord) -> list[Fact]:
    """Events by when they happen, or failing that by when they were told."""
    events = (fact for fact in record.facts() if fact.kind is Kind.EVENT)
    return sorted(events, key=lambda fact: (fact.happens.start if fact.happens else fact.valid_from, fact.key))


def order_events(record: UserRecord) -> None:
    """Link each event to its speaker's event before it. Only those whose place has changed are written."""
    latest: dict[str | None, Fact] = {}
    for event in timeline(record):
        links = [link for link in event.links if link.relation != FOLLOWS]
        if before := latest.get(event.speaker):
            links.append(Link(FOLLOWS, before.id))
        if set(links) != set(event.links):
            record.update_fact(replace(event, links=tuple(links)))
        latest[event.speaker] = event


def _denied(record: UserRecord, claim: Claim, subject: str, value: str) -> list[Fact]:
    """A denial need not repeat the details: "I don't play chess" ends "I play chess on Mondays"."""
    named = set(value.split())
    return [fact for fact in record.facts_on(subject, claim.relation) if named <= set(fact.value.split())]


def _ended(record: UserRecord, claim: Claim, subject: str) -> list[Fact]:
    if claim.relation == "left work":
        return [*record.facts_on(subject, "employer"), *record.facts_on(subject, "job")]
    named = lexical.query_terms(claim.value).keys()
    held = (fact for relation in CAN_END for fact in record.facts_on(subject, relation))
    return [fact for fact in held if named and named <= lexical.query_terms(fact.text).keys()]


def _linked(record: UserRecord, claim: Claim, turn: Turn) -> Iterator[Entity]:
    """A claim's entities, with a bare name or "my sister" taken for the person or place that is known by it."""
    first_word = claim.text.split()[0].removesuffix("'s")
    for entity in claim.entities:
        if entity.kind == "name":
            place = entity._replace(kind="place")
            yield _known(record, turn, entity.name) or (place if record.facts_about(place) else entity)
        else:
            yield entity
    if claim.relation in ("kin", "role"):
        yield Entity("role", claim.value)
    elif first_word not in ("I", "I'm", "I've", "My", "We") and (known := _known(record, turn, first_word)):
        yield known


def _claim_name(record: UserRecord, entity: Entity) -> None:
    """Once a bare name is known to be a person, a pet or a place, the facts that hold it are about that."""
    bare = entity._replace(kind="name")
    for fact in record.facts_about(bare) if entity.is_name and entity != bare else ():
        entities = (entity if each == bare else each for each in fact.entities)
        record.update_fact(replace(fact, entities=tuple(dict.fromkeys(entities))))


def _known(record: UserRecord, turn: Turn, name: str) -> Entity | None:
    subject = subject_of(turn, name.casefold())
    roles = (fact for relation in ("kin", "role") for fact in record.facts_on(subject, relation))
    return next((each for fact in roles for each in fact.entities if each.kind in ("person", "pet")), None)

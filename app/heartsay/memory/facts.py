"""Writing claims to the record: repeat a fact, add one, close those that it ends, and keep events in order."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, tzinfo

from heartsay.memory.dates import find_expression, find_span
from heartsay.memory.statements import INTRODUCING, SELF, Claim, Said, claim_of, normal
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import NEUTRAL, Entity, Fact, Kind, Link, Turn

# A subject has one of each at a time. The last five are those of facts of format 1.
SINGLE_VALUED = frozenset({"name", "age", "home", "kin", "employer", "job", "favourite", "status", "wants"})
OPPOSITES = {"likes": "dislikes", "dislikes": "likes"}
FOLLOWS, REPLACES, CORRECTS = "follows", "replaces", "corrects"
CONTINUES, GROWS, EASES, RESOLVES = "continues", "grows", "eases", "resolves"
DRAWS_ON = "draws_on"
ENDING = (REPLACES, RESOLVES)
"""The links that close the fact that they point to."""
# The origin of what the user writes in, and of what the LLM draws, with the confidence in each.
WRITTEN, DRAWN = "user", "model"
CONFIDENCE = {WRITTEN: 1.0, DRAWN: 0.8}
_ENTITY_KINDS = ("person", "pet", "place")


def fact_by_id(record: UserRecord, fact_id: str) -> Fact | None:
    """None if there is no such fact, or this is no fact's id."""
    digits = fact_id.removeprefix("f")
    key = int(digits) if digits != fact_id and digits.isascii() and digits.isdigit() and len(digits) <= 8 else 0
    found = record.by_key([key]).get(key)
    return found if isinstance(found, Fact) else None


def learn(record: UserRecord, claims: Iterable[Claim], turn: Turn, now: datetime) -> None:
    """Apply the claims that were drawn from a stored turn. What the user wrote in keeps its own words."""
    written = [fact for fact in record.facts_from([turn.id]) if fact.origin == WRITTEN and fact.sources[0] == turn.id]
    for at, claim in enumerate(claims):
        if written:
            _file(record, written[0].id, claim, turn, now, first=not at)
        elif claim.repeats and (same := fact_by_id(record, claim.repeats)):
            sources, evidence = _union(same.sources, [turn.id]), _union(same.evidence, claim.evidence)
            record.update_fact(replace(same, sources=sources, evidence=evidence))
        else:
            _connected(record, _add(record, claim, turn, now, DRAWN), claim.links, now)
    order_events(record)


def learn_as_written(record: UserRecord, turn: Turn, now: datetime, zone: tzinfo, corrected: Fact | None) -> Fact:
    """Keep a turn that the user wrote in as one fact, in place of the one that it corrects."""
    kind, relation = (corrected.kind, corrected.relation) if corrected else (Kind.PROFILE, "about")
    claim = claim_of(
        turn.text, kind, "about" if relation in INTRODUCING else relation, Said((turn.text,), turn.time, zone)
    )
    claim = replace(claim, text=turn.text, happens=find_span(turn.text, turn.time, zone))
    if not corrected:
        # Writing the same thing twice, as a retried request does, makes one fact.
        for same in record.facts():
            if (same.text, same.happens, same.speaker) == (claim.text, claim.happens, None):
                record.update_fact(same := replace(same, sources=(*same.sources, turn.id)))
                return same
    fact = _add(record, claim, turn, now, WRITTEN)
    if corrected:
        if corrected.valid_to is None:
            record.update_fact(replace(corrected, valid_to=now, closed_at=now))
        record.update_fact(fact := replace(fact, links=(Link(REPLACES, corrected.id), Link(CORRECTS, corrected.id))))
    order_events(record)
    return fact


def time_of_correction(old: Fact, text: str, now: datetime, zone: tzinfo) -> datetime:
    """When a correction counts as said. Unless it gives a new date, its "yesterday" is still the old fact's."""
    before = (find_expression(each, old.valid_from, zone) for each in (old.text, *old.evidence))
    after = find_expression(text, old.valid_from, zone)
    keeps_date = after[0] in (each[0] for each in before if each) if after else old.kind is Kind.EVENT
    return old.valid_from if keeps_date else now


def subject_of(turn: Turn, subject: str = SELF) -> str:
    """A subject as the record keeps it: two speakers' selves are two subjects."""
    return f"{turn.speaker.casefold()}: {subject}" if turn.speaker else subject


def successors(record: UserRecord, fact: Fact) -> list[Fact]:
    """The current facts that took the place of a closed one, at any remove."""
    found, waiting = {}, [fact]
    while waiting:
        old = waiting.pop()
        for later in record.facts_linked_to(old.key):
            if later.key not in found and Link(REPLACES, old.id) in later.links:
                found[later.key] = later
                waiting.append(later)
    return [each for each in found.values() if each.valid_to is None]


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


def _add(record: UserRecord, claim: Claim, turn: Turn, now: datetime, origin: str) -> Fact:
    return record.add_fact(
        Fact(
            text=claim.text,
            kind=claim.kind,
            subject=subject_of(turn, claim.subject),
            relation=claim.relation,
            value=claim.value,
            feeling=turn.feeling or NEUTRAL,
            sources=(turn.id,),
            valid_from=turn.time,
            recorded_at=now,
            happens=claim.happens,
            speaker=turn.speaker,
            entities=tuple(dict.fromkeys(_one_entity_each(record, claim))),
            links=tuple(Link(DRAWS_ON, each) for each in claim.draws_on),
            origin=origin,
            confidence=CONFIDENCE[origin],
            evidence=claim.evidence,
        )
    )


def _file(record: UserRecord, fact_id: str, claim: Claim, turn: Turn, now: datetime, *, first: bool) -> None:
    """Give a written fact the kind of its first claim, and the entities and links of each."""
    if not (fact := fact_by_id(record, fact_id)):
        return
    if first:
        value = claim.value if claim.relation in INTRODUCING else normal(fact.text)
        subject = subject_of(turn, claim.subject)
        fact = replace(fact, kind=claim.kind, subject=subject, relation=claim.relation, value=value)
    entities = [*_one_entity_each(record, claim)]
    named = {each.name for each in entities if each.is_name}
    own = (each for each in fact.entities if not (each.is_name and each.name in named))
    record.update_fact(fact := replace(fact, entities=tuple(dict.fromkeys((*own, *entities)))))
    _connected(record, fact, claim.links, now)


def _connected(record: UserRecord, fact: Fact, links: Iterable[Link], now: datetime) -> None:
    """Link a fact to others, and close the earlier of two that disagree. An import can bring the earlier one last."""
    for relation, target in links:
        if not (other := fact_by_id(record, target)) or other.valid_to:
            continue
        if other.valid_from <= fact.valid_from:
            fact = replace(fact, links=tuple(dict.fromkeys((*fact.links, Link(relation, other.id)))))
            if relation in ENDING:
                for ended in _with_earlier_news(record, other):
                    record.update_fact(replace(ended, valid_to=fact.valid_from, closed_at=now))
        elif relation in ENDING:
            record.update_fact(replace(other, links=(*other.links, Link(relation, fact.id))))
            fact = replace(fact, valid_to=other.valid_from, closed_at=now)
        record.update_fact(fact)


def _with_earlier_news(record: UserRecord, fact: Fact) -> list[Fact]:
    """A stressor's story ends as a whole."""
    story, waiting = {}, [fact]
    while waiting:
        if (step := waiting.pop()).key not in story and step.valid_to is None:
            story[step.key] = step
            earlier = (fact_by_id(record, to) for relation, to in step.links if relation in (CONTINUES, GROWS, EASES))
            waiting += filter(None, earlier)
    return list(story.values())


def _one_entity_each(record: UserRecord, claim: Claim) -> Iterator[Entity]:
    """A bare name is the person, pet or place that is known by it. Once one is known, older facts are about that."""
    first = claim.text.split()[0].removesuffix("'s")
    yield from (each for kind in _ENTITY_KINDS if record.facts_about(each := Entity(kind, first)))
    for entity in claim.entities:
        if entity.kind == "name":
            known = (each for kind in _ENTITY_KINDS if record.facts_about(each := entity._replace(kind=kind)))
            is_home = claim.relation == "home" and not claim.text.startswith(entity.name)
            entity = next(known, entity._replace(kind="place") if is_home else entity)
        bare = entity._replace(kind="name")
        for fact in record.facts_about(bare) if entity.kind in _ENTITY_KINDS else ():
            entities = (entity if each == bare else each for each in fact.entities)
            record.update_fact(replace(fact, entities=tuple(dict.fromkeys(entities))))
        yield entity


def _union(held: Iterable[str], more: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*held, *more)))

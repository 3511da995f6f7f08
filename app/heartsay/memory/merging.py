"""Joining an export's facts to those on record. Keys differ between stores, so a fact is known by its claim."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from heartsay.memory.facts import OPPOSITES, REPLACES, SINGLE_VALUED
from heartsay.memory.stores import Batches, UserRecord
from heartsay.memory.types import Fact, Link


class _Ending(NamedTuple):
    """A current fact, and the statement that came after it."""

    older: int
    newer: int
    time: datetime


def merge_facts(
    facts: Sequence[Fact], reading: Callable[[], AbstractContextManager[UserRecord]], batches: Batches
) -> None:
    """Add the facts that the record lacks, once their turns are stored. Of two that disagree, the later holds."""
    with reading() as record:
        held = sorted(record.facts(history=True), key=lambda fact: fact.key)
    dated: defaultdict[object, list[Fact]] = defaultdict(list)
    for fact in held:
        dated[_claim(fact), fact.valid_from].append(fact)
    current = {_claim(fact): fact for fact in held if fact.valid_to is None}
    keys: dict[str, int] = {}

    def place(record: UserRecord, fact: Fact) -> None:
        if len(record.turns(fact.sources)) < len(set(fact.sources)):
            return  # forgotten since the import began
        if same := dated[_claim(fact), fact.valid_from]:
            keys[fact.id] = same.pop(0).key
        elif fact.valid_to is None and _claim(fact) in current:
            keys[fact.id] = current[_claim(fact)].key
        else:
            keys[fact.id] = record.add_fact(replace(fact, links=())).key

    def join(record: UserRecord, fact: Fact) -> None:
        found = record.by_key([keys[id] for id in (fact.id, *(link.target for link in fact.links)) if id in keys])
        if isinstance(ours := found.get(keys.get(fact.id, 0)), Fact):
            links = (Link(relation, found[keys[id]].id) for relation, id in fact.links if keys.get(id) in found)
            told = record.turns(fact.sources)
            sources = tuple(id for id in fact.sources if id in told)
            if (merged := _merged(ours, replace(fact, sources=sources, links=tuple(links)))) != ours:
                record.update_fact(merged)

    batches.write(facts, place)
    # A second pass, as a link may point to a fact further down.
    batches.write(facts, join)
    with reading() as record:
        endings = list(_endings(record, set(keys.values())))
    batches.write(endings, _end)


def _claim(fact: Fact) -> tuple[str | None, ...]:
    return fact.speaker, fact.subject, fact.relation, fact.value


def _merged(ours: Fact, theirs: Fact) -> Fact:
    return replace(
        ours,
        sources=tuple(dict.fromkeys(ours.sources + theirs.sources)),
        entities=tuple(dict.fromkeys(ours.entities + theirs.entities)),
        links=tuple(dict.fromkeys(ours.links + theirs.links)),
        valid_to=ours.valid_to or theirs.valid_to,
        closed_at=ours.closed_at or theirs.closed_at,
        followed_up_at=ours.followed_up_at or theirs.followed_up_at,
    )


def _endings(record: UserRecord, imported: Set[int]) -> Iterator[_Ending]:
    """Each current fact that the other side, the file or the record, contradicts after it was last told."""
    about: defaultdict[object, list[Fact]] = defaultdict(list)
    for fact in record.facts(history=True):
        if fact.relation in SINGLE_VALUED:
            about[fact.subject, fact.relation].append(fact)
        elif fact.relation in OPPOSITES:
            about[fact.subject, min(fact.relation, OPPOSITES[fact.relation]), fact.value].append(fact)
    for group in about.values():
        if len({fact.key in imported for fact in group}) == 1:
            continue
        turns = record.turns({id for fact in group for id in fact.sources})
        told = {fact.key: [fact.valid_from, *(turns[id].time for id in fact.sources if id in turns)] for fact in group}
        for fact in group:
            later = [
                _Ending(fact.key, rival.key, time)
                for rival in group
                if (rival.key in imported) != (fact.key in imported) and _claim(rival) != _claim(fact)
                for time in told[rival.key]
                if time > max(told[fact.key])
            ]
            if later and fact.valid_to is None:
                yield min(later, key=lambda ending: ending.time)


def _end(record: UserRecord, ending: _Ending) -> None:
    found = record.by_key([ending.older, ending.newer])
    older, newer = found.get(ending.older), found.get(ending.newer)
    if isinstance(older, Fact) and isinstance(newer, Fact) and older.valid_to is None:
        record.update_fact(replace(older, valid_to=ending.time, closed_at=max(ending.time, newer.recorded_at)))
        if older.valid_from < newer.valid_from:  # a link points to an earlier fact
            links = tuple(dict.fromkeys((*newer.links, Link(REPLACES, older.id))))
            record.update_fact(replace(newer, links=links))

"""Recall by Eq. 1: gather candidates from each space, rescore their union, and give each source one slot."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import islice

from heartsay.errors import StoreError
from heartsay.memory import graph, lexical
from heartsay.memory.access import Access
from heartsay.memory.checks import storable
from heartsay.memory.corrections import with_corrections
from heartsay.memory.indexer import CUE, QUESTION, emotion_vector
from heartsay.memory.lexicon import COMPANIONS, states_something
from heartsay.memory.passage import with_passage
from heartsay.memory.query import Query, read_query
from heartsay.memory.ranked import NEIGHBOURS, Ranked
from heartsay.memory.ranking import TELLING_SECONDS
from heartsay.memory.search import Search
from heartsay.memory.shortlist import LASTING, shortlist
from heartsay.memory.stores import Hit, Probe, UserIndex, UserRecord
from heartsay.memory.types import POSITION_BITS, Embedder, Kind, Recalled, Span
from heartsay.vocabulary import Intent, Scores

# Candidates from each of meaning and keywords; the narrower searches take a third as many.
POOL = 30
# How many of the best bring their neighbouring turns along.
SEEDS = 10

STATEMENTS = tuple(kind.value for kind in Kind)
FACTS = tuple(kind.value for kind in Kind if kind is not Kind.TURN)
Reading = Callable[[], AbstractContextManager[UserRecord]]


def _last_conversation(record: UserRecord, exclude_turns: Collection[str]) -> Span | None:
    """When "last time" was: the latest session in which the user stated something, live turns aside."""
    recent = record.latest_turns(2 * POOL + len(exclude_turns))
    told = [turn for turn in recent if turn.id not in exclude_turns and states_something(turn.text)]
    times = [turn.time for turn in told if turn.session == told[0].session]
    return Span(min(times), max(times) + timedelta(seconds=1)) if times else None


def read_for(
    access: Access, user: str, text: str, exclude_turns: Collection[str], intent: Intent, *, own_life: bool
) -> Query | None:
    """A query as it stands for this user. None if it is empty, or their memory is."""
    with access.reading(user) as record:
        if record.revision() is None or not text.strip():
            return None
        for_advice = intent is Intent.PRACTICAL_PLANNING and not own_life
        query = read_query(storable(text), record.speakers(), access.now(), access.zone, for_advice=for_advice)
        if own_life:
            query = replace(query, asks=True, recalls=True)
        if query.about_last_time and not query.during:
            return replace(query, during=_last_conversation(record, exclude_turns))
        return query


def probe_for(query: Query, embedder: Embedder, emotion: Scores) -> Probe:
    """What the index is asked."""
    meaning, terms = embedder.embed([query.gist])[0], lexical.query_terms(query.topic)
    return Probe(meaning=meaning, terms=terms, emotion=emotion_vector(emotion))


def find(search: Search, access: Access, user: str) -> list[Recalled]:
    """A user's best `k` memories."""
    query, reading = search.query, partial(access.reading, user)

    def candidates() -> tuple[list[Hit], graph.People, list[int]]:
        with access.indexer.current(user) as index:
            if not index:
                return [], graph.People(), []
            people, lasting = _people(index, reading, search), _lasting(index, search)
            return _gather(index, search, people, lasting), people, lasting

    try:
        hits, people, lasting = candidates()
    except StoreError:  # an index that has just failed is rebuilt on its next use
        hits, people, lasting = candidates()
    with reading() as record:
        matches, best = shortlist(record, search, hits, people, lasting)
    # Other users' reads would wait for the judge if the record stayed open.
    log_odds = dict(zip(best, search.judge.relevance(search.query, [*best.values()]), strict=True))
    remedies = {key for key, candidate in best.items() if search.takes_as_a_remedy(candidate)}
    with reading() as record:
        found = _distinct(search, Ranked(record, search, hits, people, matches, log_odds, remedies))
    found = [with_corrections(each, search, access, user) for each in found]
    return [with_passage(each, query, access.zone) if query.recalls and each.relevant else each for each in found]


def _widened(probe: Probe, people: graph.People) -> Probe:
    """The probe with the other names of its people."""
    named = {other: 1.0 for others in people.aliases.values() for other in others}
    return replace(probe, terms={**named, **probe.terms})


def _people(index: UserIndex, reading: Reading, search: Search) -> graph.People:
    probe = search.probe
    # Only roles and names, so that the search is not led off by what is asked about them.
    capitals = lexical.keywords(" ".join(word for word in search.query.topic.split() if not word.islower()))
    terms = {term: 1.0 for term in probe.terms if term in COMPANIONS or term in capitals}
    groups = ([Kind.PERSON.value, Kind.PROFILE.value], [Kind.TURN.value]) if terms else ()
    if not (
        keys := [key for kinds in groups for key in index.by_terms(replace(probe, terms=terms), SEEDS, kinds=kinds)]
    ):
        return graph.People()
    with reading() as record:
        people = graph.people_in(record, search.query.topic, keys)
    if names := {term: 1.0 for terms in people.aliases.values() for term in terms - COMPANIONS}:
        # A turn that gave no fact has no edges, and its words must stand in for them.
        people.keys.update(index.by_terms(replace(probe, terms=names), SEEDS, kinds=STATEMENTS))
    return people


def _lasting(index: UserIndex, search: Search) -> list[int]:
    """The nearest of what matters in a life, which any amount of small talk may otherwise hide."""
    if search.query.speakers:
        return []
    probe = replace(search.probe, meaning=search.judge.leaning(search.probe.meaning))
    return index.by_meaning(probe, LASTING + 2 * len(search.exclude_turns), kinds=STATEMENTS)


def _gather(index: UserIndex, search: Search, people: graph.People, lasting: Collection[int]) -> list[Hit]:
    """Every candidate, with every score. One that a single space found lacks the others until rescored."""
    probe, pool = _widened(search.probe, people), max(POOL, 2 * search.k) + len(search.exclude_turns)
    narrow = pool // 3
    # Questions are searched apart, so that no number of them can push an answer out of the pool.
    best = [
        index.by_meaning(probe, pool, kinds=STATEMENTS),
        index.by_terms(probe, pool, kinds=STATEMENTS),
        index.by_meaning(probe, SEEDS // 3, kinds=(QUESTION, CUE)),
    ]
    if during := search.query.during:
        told = Span(during.start, during.end + timedelta(seconds=TELLING_SECONDS))
        best.append(index.by_meaning(probe, pool, during=told))
    keys = {key for found in best for key in found} | people.keys | {*lasting}
    keys.update(key + step for found in best for key in found[:SEEDS] for step in NEIGHBOURS if key >> POSITION_BITS)
    # Facts are searched apart too, as many turns of small talk can lie nearer than any.
    keys.update(index.by_meaning(probe, SEEDS // 3, kinds=FACTS))
    if search.alpha < 1 and (search.alpha <= 0.5 or not search.query.recalls):
        keys.update(index.by_emotion(probe, narrow if search.alpha > 0.5 else pool, kinds=STATEMENTS))
    for kinds in (search.wanted, *([kind] for kind in search.helpful)):
        if kinds:
            keys.update(index.by_meaning(probe, narrow, kinds=kinds))
    return index.score(probe, keys)


def _distinct(search: Search, ranking: Ranked) -> list[Recalled]:
    """The best `k`. A fact and a turn that it came from never both take a slot, nor does a repeat."""
    turns: set[str] = set()
    covered: set[str] = set()
    said: set[tuple[str | None, ...]] = set()

    def takes_a_slot(memory: Recalled) -> bool:
        wording = (memory.speaker, memory.in_reply_to, *lexical.words(memory.text))
        is_turn = memory.kind is Kind.TURN
        if wording in said or (covered if is_turn else turns).intersection(memory.sources):
            return False
        said.add(wording)
        (turns if is_turn else covered).update(memory.sources)
        return True

    chosen = list(islice(filter(takes_a_slot, ranking), search.k))
    if aside := [at for at, memory in enumerate(chosen) if not memory.relevant]:
        for at, memory in zip(reversed(aside), filter(takes_a_slot, ranking.overlooked()), strict=False):
            chosen[at] = memory
    return sorted(map(ranking.own_score, chosen), key=lambda memory: -memory.score)

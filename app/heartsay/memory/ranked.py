"""The candidates of a recall as memories: read from the record, marked as relevant or not, and put in order."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from heartsay.memory import comfort, graph, lexical, ranking
from heartsay.memory.facts import successors
from heartsay.memory.indexer import QUESTION, emotion_vector
from heartsay.memory.lexicon import states_something, subject_terms
from heartsay.memory.search import COPING_COSINE, Search
from heartsay.memory.shortlist import answered
from heartsay.memory.stores import Hit, UserRecord
from heartsay.memory.types import NEUTRAL, Fact, Kind, Mined, Recalled, Status, Turn
from heartsay.vocabulary import Intent

# The index rates the substance of a short answer below this.
SHORT_ANSWER = 0.2
# The record is read this many memories past the `k` asked for, as some share a slot.
SPARE = 4
# In log-odds: a chance of a third, and of a fifth. A wrong answer does more harm than a memory beside the point.
ANSWERS_FROM, BEARS_FROM = -0.7, -1.4
NEIGHBOURS = (-2, -1, 1, 2)

# Help for another mood is offered only if that mood has a quarter of the probability, this being its root.
LIKE_MOOD = 0.5


class Ranked:
    """Memories by falling score, read from the record only as far as they are taken.

    One that is `brought` comes with the score of the place that it is given. `own_score` undoes that.
    """

    def __init__(
        self,
        record: UserRecord,
        search: Search,
        hits: Sequence[Hit],
        people: graph.People,
        matches: Mapping[int, float],
        log_odds: Mapping[int, float],
        remedies: Collection[int],
    ) -> None:
        """`log_odds` are the judge's, for the keys of the shortlist. Its `remedies` bear on the turn regardless."""
        self._record, self._search, self._people, self._log_odds = record, search, people, log_odds
        self._hits = {hit.key: hit for hit in hits}
        self._semantic = ranking.judged_scores(matches, log_odds)
        self._remedies = remedies
        self._bridges: set[str] = set()
        self._offered: set[str] = set()
        self._bad_day: Recalled | None = None
        self._brought: dict[str, int] = {}

    def __iter__(self) -> Iterator[Recalled]:
        search, hits = self._search, self._hits
        mood = {key: ranking.emotional_score(search.probe.emotion, hits[key].traits.emotion) for key in self._semantic}
        scores = {key: search.score(semantic, mood[key]) for key, semantic in self._semantic.items()}
        # Among equals, the latest first.
        order = sorted(scores, key=lambda key: (scores[key], hits[key].traits.said, key), reverse=True)
        page = search.k + SPARE
        waiting = list(self._help())
        self._offered = {each for offer in waiting for each in (offer.id, *offer.sources)}
        for start in range(0, len(order), page):
            waiting += self._read(order[start : start + page])
            # An introduction may be there already on its own score, judged irrelevant.
            waiting = [replace(each, relevant=True) if each.id in self._bridges else each for each in waiting]
            # A discount can put a memory below some that are still unread.
            floor = scores[order[start + page]] if start + page < len(order) else 0.0
            waiting.sort(key=lambda each: -each.score)
            while waiting and waiting[0].score >= floor:
                yield waiting.pop(0)

    def overlooked(self) -> list[Recalled]:
        """Those that bear on a remark. Any number of others can outscore them on mood alone."""
        keys = [] if self._search.query.recalls else [key for key in self._log_odds if self._bears(key)]
        return sorted((each for each in self._read(keys) if each.relevant), key=lambda each: -each.score)

    def own_score(self, memory: Recalled) -> Recalled:
        """A memory as it is reported."""
        if not memory.brought:
            return memory
        # Another process may have stored it since the index was read.
        semantic = self._semantic.get(self._brought[memory.id], 0.0)
        return replace(memory, score=self._search.score(semantic, memory.emotional), semantic=semantic)

    def _bring(self, memory: Turn | Fact) -> Recalled:
        self._brought[memory.id] = memory.key
        return replace(_plain(memory, relevant=True), brought=True)

    def _read(self, keys: Sequence[int]) -> Iterator[Recalled]:
        query = self._search.query
        asking = (key - 1 for key in keys if key - 1 in self._hits and self._hits[key].traits.substance < SHORT_ANSWER)
        found = self._record.by_key({*keys, *asking})
        drawn = self._record.facts_from([found[key].id for key in keys if isinstance(found.get(key), Turn)])
        outdated = {turn for fact in drawn if fact.status is Status.CLOSED for turn in fact.sources}
        kinds = {turn: fact.kind for fact in drawn for turn in fact.sources}
        for key in keys:
            memory = found.get(key)
            if not memory or memory.id in self._offered or self._search.excludes(memory):  # or forgotten a moment ago
                continue
            past = memory.status is Status.CLOSED if isinstance(memory, Fact) else memory.id in outdated
            kind = memory.kind if isinstance(memory, Fact) else kinds.get(memory.id, Kind.TURN)
            recalled = self._judged(memory, answered(memory, found), kind, past=past)
            if past and not (query.wants_history or query.during):
                yield from self._successors(memory, recalled)
                recalled = self._scored(recalled, recalled.semantic * ranking.PAST_DISCOUNT)
            elif recalled.relevant:
                yield from self._introductions(recalled)
            yield recalled

    def _bears(self, key: int) -> bool:
        least = ANSWERS_FROM if self._search.query.asks else BEARS_FROM
        return key in self._remedies or (key in self._log_odds and self._log_odds[key] >= least)

    def _on_the_date(self, hit: Hit) -> bool:
        """Whether a question names nothing but a time, as "What did I do yesterday?" does, and this is of then."""
        query = self._search.query
        if not (query.asks and query.during) or subject_terms(query.topic) or hit.traits.kind == QUESTION:
            return False
        return (query.recalls or query.about_last_time) and ranking.date_match(query.during, hit.traits) == 1

    def _judged(self, memory: Turn | Fact, asking: Turn | None, kind: Kind, *, past: bool) -> Recalled:
        """For a turn, `kind` is that of a fact drawn from it."""
        hit, search, query = self._hits[memory.key], self._search, self._search.query
        question = lexical.questions(asking.text) if asking else None
        relevant = (
            self._bears(memory.key)
            or self._on_the_date(hit)
            or (query.about_me and not past and (hit.traits.kind in search.wanted or _may_hold_a_fact(memory)))
        )
        if kind is Kind.COPING and not query.recalls:
            # "Calling Mum helps" shares a person with "Mum has died".
            asked_for = search.intent is Intent.PRACTICAL_PLANNING and not past and hit.dense >= COPING_COSINE
            relevant = (relevant or asked_for) and search.intent is not Intent.GRIEF_PROCESSING
        recalled = _plain(memory, past=past, relevant=relevant, in_reply_to=question)
        if relevant and search.distress and memory.key not in self._remedies and comfort.hurts(hit.traits.emotion):
            # One earlier bad day is context, and more are a heap.
            self._bad_day = self._bad_day or recalled
            recalled = replace(recalled, relevant=not set(self._bad_day.sources).isdisjoint(recalled.sources))
        return self._scored(recalled, self._semantic[memory.key], hit.traits.emotion)

    def _help(self) -> Iterator[Recalled]:
        """The best fact of each helpful kind. It meets the need as well as any memory meets the topic."""
        search = self._search
        for kind in search.helpful:
            keys = [key for key, hit in self._hits.items() if hit.traits.kind == kind and not hit.traits.past]
            facts = (
                [each for each in self._record.by_key(keys).values() if not self._search.excludes(each)] if keys else []
            )
            if not facts:
                continue
            fits = {
                each.key: comfort.mood_fit(search.probe.emotion, (each.feeling or NEUTRAL).scores) for each in facts
            }
            # Between two that suit the mood, the topic decides.
            best = max(facts, key=lambda each: (fits[each.key] >= LIKE_MOOD, self._semantic[each.key], each.key))
            semantic, emotional = max(self._semantic.values()), fits[best.key]
            if emotional >= LIKE_MOOD or kind == Kind.SUPPORT or not comfort.hurts(search.probe.emotion):
                score = search.score(semantic, emotional)
                yield replace(self._bring(best), score=score, semantic=semantic, emotional=emotional)

    def _successors(self, memory: Turn | Fact, outdated: Recalled) -> Iterator[Recalled]:
        """What holds now in place of a closed fact. It answers the same query, though it may share no word."""
        if isinstance(memory, Fact):
            for fact in successors(self._record, memory):
                if not self._search.excludes(fact):
                    yield self._scored(_plain(fact, relevant=outdated.relevant), outdated.semantic)

    def _introductions(self, found: Recalled) -> Iterator[Recalled]:
        for fact in self._people.introducing(found, self._search.query.topic):
            if not self._search.excludes(fact):
                self._bridges.update((fact.id, *_plain(fact, relevant=True).sources))
                yield self._scored(self._bring(fact), found.semantic * ranking.BRIDGE_DISCOUNT)

    def _scored(self, memory: Recalled, semantic: float, told_in: Sequence[float] | None = None) -> Recalled:
        search = self._search
        emotional = ranking.emotional_score(search.probe.emotion, told_in or emotion_vector(memory.feeling.scores))
        return replace(memory, score=search.score(semantic, emotional), semantic=semantic, emotional=emotional)


def _may_hold_a_fact(memory: Turn | Fact) -> bool:
    """Whether it is a turn about the user whose facts are still to be drawn."""
    waiting = isinstance(memory, Turn) and memory.mined < Mined.MODEL
    return (
        waiting and states_something(memory.text) and bool(lexical.FIRST_PERSON.search(lexical.statements(memory.text)))
    )


def _plain(memory: Turn | Fact, *, relevant: bool, past: bool = False, in_reply_to: str | None = None) -> Recalled:
    if isinstance(memory, Fact):
        sources, time, kind = memory.sources, memory.valid_from, memory.kind
    else:
        sources, time, kind = (memory.id,), memory.time, Kind.TURN
    feeling = memory.feeling or NEUTRAL
    return Recalled(
        memory.id, memory.text, 0, 0, 0, sources, time, feeling, kind, past, relevant, memory.speaker, in_reply_to
    )

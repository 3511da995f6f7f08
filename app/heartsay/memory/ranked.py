"""The candidates of a recall as memories: read from the record, judged, and put in order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from heapq import nlargest

from heartsay.memory import comfort, graph, lexical, ranking
from heartsay.memory.facts import successors
from heartsay.memory.indexer import CUE, QUESTION, emotion_vector, speaker_code
from heartsay.memory.lexicon import FRAME
from heartsay.memory.relevance import SUPPORT, Judge, states_something
from heartsay.memory.search import Search
from heartsay.memory.stores import Hit, UserRecord
from heartsay.memory.types import NEUTRAL, POSITION_BITS, Fact, Kind, Mined, Recalled, Status, Turn
from heartsay.vocabulary import Intent

# An answer this short means little without its question.
SHORT_ANSWER_WORDS = 6
# The index rates such an answer's substance below this.
SHORT_ANSWER = 0.2
# The record is read this many memories past the `k` asked for, as some share a slot.
SPARE = 4
# Judging relevance needs a memory's text, so only this many of the best can move up by it.
SHORTLIST = 14
# Only the nearest in meaning are compared with the query word by word: this many facts, and as many turns.
CLOSELY_READ = 2
# This much of its cosine lifts a paraphrase over turns that share only a mood or a chance word.
PARAPHRASE_LIFT = 0.6
NEIGHBOURS = (-2, -1, 1, 2)

# Help for another mood is offered only if that mood has a quarter of the probability, this being its root.
LIKE_MOOD = 0.5
# Someone who asks what to do is offered a way of coping that is even this loosely on the topic.
COPING_COSINE = 0.3


class Ranked:
    """Memories by falling score, read from the record only as far as they are taken.

    One that is `brought` comes with the score of the place that it is given. `own_score` undoes that.
    """

    def __init__(self, record: UserRecord, search: Search, hits: Sequence[Hit], people: graph.People) -> None:
        self._record, self._search, self._people = record, search, people
        self._hits = {hit.key: hit for hit in hits}
        self._semantic = ranking.semantic_scores(search.query, hits, search.wanted, graph.ties(record, hits, people))
        self._judge = Judge(search.query, people.aliases, search.kinship)
        self._nearest = set() if self._judge.weighs else _nearest(hits)
        self._doubt = ranking.misattribution(search.query, hits) / 2
        self._excluded = set(search.exclude_turns)
        self._shortlist: set[int] = set()
        self._bridges: set[str] = set()
        self._offered: set[str] = set()
        self._bad_day: Recalled | None = None
        self._brought: dict[str, int] = {}

    def __iter__(self) -> Iterator[Recalled]:
        search, hits = self._search, self._hits
        mood = {key: ranking.emotional_score(search.probe.emotion, hits[key].traits.emotion) for key in self._semantic}
        scores = {key: search.score(semantic, mood[key]) for key, semantic in self._semantic.items()}
        self._shortlist = set(nlargest(SHORTLIST, scores, key=lambda key: (scores[key], hits[key].traits.said, key)))
        self._shortlist |= self._nearest
        for key in self._nearest:
            scores[key] = search.score(self._at_best(key), mood[key])
        for key in scores.keys() - self._shortlist:
            scores[key] = search.score(self._semantic[key] * ranking.ASIDE_DISCOUNT, mood[key])
        # Among equals, the latest first.
        order = sorted(scores, key=lambda key: (scores[key], hits[key].traits.said, key), reverse=True)
        page = max(search.k + SPARE, SHORTLIST)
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
        """Those nearest in meaning that bear on a remark. Any number of others can outscore them on mood alone."""
        nearest = [] if self._search.query.recalls else sorted(self._nearest)
        return sorted((each for each in self._read(nearest) if each.relevant), key=lambda each: -each.score)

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
        around = {key: self._around(key) for key in keys}
        found = self._record.by_key({*keys, *asking, *(near for each in around.values() for near in each)})
        drawn = self._record.facts_from([found[key].id for key in keys if isinstance(found.get(key), Turn)])
        outdated = {turn for fact in drawn if fact.status is Status.CLOSED for turn in fact.sources}
        kinds = {turn: fact.kind for fact in drawn for turn in fact.sources}
        for key in keys:
            memory = found.get(key)
            if not memory or memory.id in self._offered or self._shown(memory):  # or forgotten a moment ago
                continue
            past = memory.status is Status.CLOSED if isinstance(memory, Fact) else memory.id in outdated
            kind = memory.kind if isinstance(memory, Fact) else kinds.get(memory.id, Kind.TURN)
            context = [_evidence(found[near]) for near in around[key] if near in found]
            recalled = self._judged(memory, _answered(memory, found), context, kind, past=past)
            if past and not (query.wants_history or query.during):
                yield from self._successors(memory, recalled)
                recalled = self._scored(recalled, recalled.semantic * ranking.PAST_DISCOUNT)
            elif recalled.relevant:
                yield from self._introductions(recalled)
            yield recalled

    def _around(self, key: int) -> list[int]:
        """The keys of the turn in which a memory was said, and of its neighbours, if its relevance turns on them."""
        anchor = self._hits[key].traits.anchor
        needed = anchor >> POSITION_BITS and self._judge.needs_surroundings(self._weight(key))
        return [anchor + step for step in (0, *NEIGHBOURS)] if needed else []

    def _weight(self, key: int) -> float:
        speakers = self._search.query.speakers
        by_them = not speakers or self._hits[key].traits.speaker in map(speaker_code, speakers)
        return self._semantic[key] - self._doubt + SUPPORT * by_them

    def _bears(self, memory: Turn | Fact, around: Sequence[str], kind: Kind) -> bool:
        hit, query, judge = self._hits[memory.key], self._search.query, self._judge
        if judge.weighs:
            if judge.outweighs(memory.text, around, self._weight(memory.key)):
                return True
            if query.speakers:
                return False
        on_the_date = query.during is not None and ranking.date_match(query.during, hit.traits) == 1
        closely, hurt = memory.key in self._nearest, comfort.hurts(hit.traits.emotion)
        return judge.bears(memory.text, hit.dense, on_the_date=on_the_date, kind=kind, closely=closely, hurt=hurt)

    def _judged(
        self, memory: Turn | Fact, answered: Turn | None, around: Sequence[str], kind: Kind, *, past: bool
    ) -> Recalled:
        """For a turn, `kind` is that of a fact drawn from it."""
        hit, search, query = self._hits[memory.key], self._search, self._search.query
        question = lexical.questions(answered.text) if answered else None
        relevant = (
            self._bears(memory, around, kind)
            or bool(
                answered and question and self._judge.answered_by(question, memory.text, self._hits[answered.key].dense)
            )
            or (query.about_me and not past and (hit.traits.kind in search.wanted or _may_hold_a_fact(memory)))
        )
        if kind is Kind.COPING and not query.recalls:
            # "Calling Mum helps" shares a person with "Mum has died".
            asked_for = search.intent is Intent.PRACTICAL_PLANNING and not past and hit.dense >= COPING_COSINE
            relevant = (relevant or asked_for) and search.intent is not Intent.GRIEF_PROCESSING
        recalled = _plain(memory, past=past, relevant=relevant, in_reply_to=question)
        if relevant and search.distress and comfort.hurts(hit.traits.emotion):
            # One earlier bad day is context, and more are a heap.
            self._bad_day = self._bad_day or recalled
            recalled = replace(recalled, relevant=not set(self._bad_day.sources).isdisjoint(recalled.sources))
        if recalled.relevant and memory.key in self._shortlist:
            return self._scored(recalled, self._at_best(memory.key), hit.traits.emotion)
        return self._scored(recalled, self._semantic[memory.key] * ranking.ASIDE_DISCOUNT, hit.traits.emotion)

    def _at_best(self, key: int) -> float:
        """The semantic score of a relevant memory. A paraphrase has no signal but its cosine, which counts for more."""
        hit, query = self._hits[key], self._search.query
        paraphrase = key in self._nearest and not (query.recalls and (hit.keyword or query.during))
        semantic = self._semantic[key]
        return semantic + paraphrase * PARAPHRASE_LIFT * (1 - semantic) * min(max(hit.dense, 0.0), 1.0)

    def _help(self) -> Iterator[Recalled]:
        """The best fact of each helpful kind. It meets the need as well as any memory meets the topic."""
        search = self._search
        for kind in search.helpful:
            keys = [key for key, hit in self._hits.items() if hit.traits.kind == kind and not hit.traits.past]
            facts = [each for each in self._record.by_key(keys).values() if not self._shown(each)] if keys else []
            if not facts:
                continue
            told = self._record.turns([each.sources[-1] for each in facts if isinstance(each, Fact) and each.sources])
            fits = {each.key: comfort.mood_fit(search.probe.emotion, _telling(each, told)) for each in facts}
            # Between two that suit the mood, the topic decides.
            best = max(facts, key=lambda each: (fits[each.key] >= LIKE_MOOD, self._semantic[each.key], each.key))
            semantic, emotional = max(map(self._at_best, self._semantic)), fits[best.key]
            if emotional >= LIKE_MOOD or kind == Kind.SUPPORT or not comfort.hurts(search.probe.emotion):
                score = search.score(semantic, emotional)
                yield replace(self._bring(best), score=score, semantic=semantic, emotional=emotional)

    def _successors(self, memory: Turn | Fact, outdated: Recalled) -> Iterator[Recalled]:
        """What holds now in place of a closed fact. It answers the same query, though it may share no word."""
        if isinstance(memory, Fact):
            for fact in successors(self._record, memory):
                if not self._shown(fact):
                    yield self._scored(_plain(fact, relevant=outdated.relevant), outdated.semantic)

    def _introductions(self, found: Recalled) -> Iterator[Recalled]:
        """That Ana is a vet says nothing of a sister without the fact that says who Ana is."""
        if not self._people.introductions:
            return
        said, asked = (lexical.keywords(text).keys() for text in (found.text, self._search.query.topic))
        if said.isdisjoint(asked & self._people.aliases.keys()):
            for fact in self._people.introductions:
                if fact.id != found.id and not self._shown(fact) and said & lexical.keywords(fact.text).keys() - FRAME:
                    self._bridges.update((fact.id, *_plain(fact, relevant=True).sources))
                    yield self._scored(self._bring(fact), found.semantic * ranking.BRIDGE_DISCOUNT)

    def _shown(self, memory: Turn | Fact) -> bool:
        sources = memory.sources if isinstance(memory, Fact) else (memory.id,)
        return bool(sources) and self._excluded.issuperset(sources)

    def _scored(self, memory: Recalled, semantic: float, told_in: Sequence[float] | None = None) -> Recalled:
        search = self._search
        emotional = ranking.emotional_score(search.probe.emotion, told_in or emotion_vector(memory.feeling.scores))
        return replace(memory, score=search.score(semantic, emotional), semantic=semantic, emotional=emotional)


def _telling(memory: Turn | Fact, told: Mapping[str, Turn]) -> str:
    """A fact with the turn that it came from: "I was so anxious, and the walk helped" gives only its second half."""
    turn = told.get(memory.sources[-1]) if isinstance(memory, Fact) and memory.sources else None
    return f"{memory.text} {turn.text}" if turn and not comfort.names_a_mood(memory.text) else memory.text


def _nearest(hits: Sequence[Hit]) -> set[int]:
    """The facts and the turns nearest in meaning. A turn that tells of no particular day is likelier to hold still."""
    stating = [hit for hit in hits if hit.traits.kind not in (CUE, QUESTION)]
    facts = [hit for hit in stating if hit.traits.kind != Kind.TURN]
    undated = [hit for hit in stating if hit.traits.kind == Kind.TURN and not hit.traits.dated]
    groups = ((CLOSELY_READ, facts), (CLOSELY_READ, undated), (1, stating))
    return {hit.key for most, group in groups for hit in nlargest(most, group, key=lambda hit: (hit.dense, hit.key))}


def _may_hold_a_fact(memory: Turn | Fact) -> bool:
    """Whether it is a turn about the user whose facts are still to be drawn."""
    waiting = isinstance(memory, Turn) and memory.mined < Mined.MODEL
    return (
        waiting and states_something(memory.text) and bool(lexical.FIRST_PERSON.search(lexical.statements(memory.text)))
    )


def _evidence(near: Turn | Fact) -> str:
    """Heartsay's words are no evidence, nor is a question put to it. One between two people sets their topic."""
    if isinstance(near, Turn) and near.role == "assistant":
        return ""
    return near.text if near.speaker else lexical.statements(near.text)


def _answered(memory: Turn | Fact, found: Mapping[int, Turn | Fact]) -> Turn | None:
    """The question just before a short answer such as "Biscuit."."""
    if isinstance(memory, Fact) or len(lexical.words(memory.text)) > SHORT_ANSWER_WORDS:
        return None
    if lexical.FIRST_PERSON.search(memory.text):  # "I keep bees." stands on its own
        return None
    previous = found.get(memory.key - 1)
    if not isinstance(previous, Turn) or (previous.role, previous.speaker) == (memory.role, memory.speaker):
        return None
    return previous if lexical.questions(previous.text) else None


def _plain(memory: Turn | Fact, *, relevant: bool, past: bool = False, in_reply_to: str | None = None) -> Recalled:
    if isinstance(memory, Fact):
        sources, time, kind = memory.sources, memory.valid_from, memory.kind
    else:
        sources, time, kind = (memory.id,), memory.time, Kind.TURN
    feeling = memory.feeling or NEUTRAL
    return Recalled(
        memory.id, memory.text, 0, 0, 0, sources, time, feeling, kind, past, relevant, memory.speaker, in_reply_to
    )

"""The two terms of Eq. 1. Pure functions of what the index returns."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from operator import mul

from heartsay.memory.indexer import CUE, QUESTION, speaker_code
from heartsay.memory.query import Query
from heartsay.memory.stores import Hit, Traits
from heartsay.memory.types import POSITION_BITS, Span

# The weight of each signal. A hit's match is the weighted mean of those that apply to the query, which
# keeps it on the scale of the emotional one. Round numbers: recall is flat around them.
WEIGHTS = {
    "dense": 0.22,
    "keyword": 0.12,
    "asked": 0.10,
    "before": 0.05,
    "after": 0.03,
    "session": 0.16,
    "substance": 0.05,
    "speaker": 0.10,
    "date": 0.15,
    "when": 0.06,
    "wanted": 0.10,
    "linked": 0.08,
    "earlier": 0.15,
}
# A turn that only asks matches a repeat of the question perfectly, and answers nothing.
QUESTION_DISCOUNT = 0.4
# What no longer holds ranks below what replaced it, unless the query looks back.
PAST_DISCOUNT = 0.6
# The judge's log-odds are divided by this, so that the order among unlikely memories still counts for something.
SOFTENING = 3.0
# The judge's share of the semantic score.
JUDGED = 0.5
# The fact that says who someone is comes just after the one that needs it.
BRIDGE_DISCOUNT = 0.95
# People tell of things in the days after they happen.
TELLING_SECONDS = 7 * 86_400
# Of two people who use the same words, the one who says more, and says "I", is telling their own story.
OWN_STORY = 0.15
# A key with no neighbours, for a fact that came from no turn.
NOWHERE = -10


def emotional_score(mood: Sequence[float], told_in: Sequence[float]) -> float:
    """sim_emo: how alike two distributions over the families are."""
    return min(sum(map(mul, mood, told_in)), 1.0)


def semantic_scores(hits: Sequence[Hit], every: Mapping[int, Mapping[str, float]]) -> dict[int, float]:
    """How well each hit matches by its `signals`, before the judge has read any."""
    questions = {hit.key for hit in hits if hit.traits.kind == QUESTION}
    weights = [WEIGHTS[name] for name in next(iter(every.values()), ())]
    total = sum(weights)
    return {
        key: sum(map(mul, found.values(), weights)) / total * (QUESTION_DISCOUNT if key in questions else 1.0)
        for key, found in every.items()
    }


def judged_scores(matches: Mapping[int, float], log_odds: Mapping[int, float]) -> dict[int, float]:
    """sim_sem. A hit that the judge has not read is taken to be as unlikely as the least of those that it has."""
    least = min([0.0, *log_odds.values()])
    return {
        key: (1 - JUDGED) * match + JUDGED / (1 + math.exp(-log_odds.get(key, least) / SOFTENING))
        for key, match in matches.items()
    }


def signals(
    query: Query, hits: Sequence[Hit], wanted: Collection[str], linked: Mapping[int, float]
) -> dict[int, dict[str, float]]:
    """The same signals for each hit that may be recalled, each from 0 to 1. A fact has the surroundings of its turn.

    `linked` is how closely the graph ties a key to the query.
    """
    best_keyword = max((hit.keyword for hit in hits), default=0.0) or 1.0
    own = {hit.key: (min(max(hit.dense, 0.0), 1.0), hit.keyword / best_keyword) for hit in hits}
    match = {key: (2 * dense + keyword) / 3 for key, (dense, keyword) in own.items()}
    asking = {hit.key for hit in hits if hit.traits.asks}
    stating = {hit.key: match[hit.key] for hit in hits if hit.traits.kind not in (CUE, QUESTION)}
    sessions: defaultdict[int, float] = defaultdict(float)
    for hit in hits:
        sessions[_session(hit)] = max(sessions[_session(hit)], stating.get(hit.key, 0.0))
    speakers = {speaker_code(name) for name in query.speakers}
    looks_back = query.wants_history and any(hit.traits.past for hit in hits)

    def of(hit: Hit) -> dict[str, float]:
        traits = hit.traits
        at = traits.anchor if traits.anchor >> POSITION_BITS else NOWHERE
        found = {
            "dense": own[hit.key][0],
            "keyword": own[hit.key][1],
            "asked": match[at - 1] if at - 1 in asking else 0.0,
            "before": max(stating.get(at - 1, 0.0), stating.get(at - 2, 0.0)),
            "after": max(stating.get(at + 1, 0.0), stating.get(at + 2, 0.0)),
            "session": sessions[_session(hit)],
            "substance": traits.substance,
        }
        if speakers:
            found["speaker"] = float(traits.speaker in speakers)
        if query.during:
            found["date"] = date_match(query.during, traits)
        if query.asks_when:
            found["when"] = float(traits.dated)
        if wanted:
            found["wanted"] = float(traits.kind in wanted)
        if linked:
            found["linked"] = linked.get(hit.key, 0.0)
        if looks_back:
            found["earlier"] = float(traits.past)
        return found

    return {hit.key: of(hit) for hit in hits if hit.traits.kind != CUE}


def misattribution(query: Query, hits: Sequence[Hit]) -> float:
    """How much better the query matches what someone else said than anything by the speakers whom it names."""
    speakers = {speaker_code(name) for name in query.speakers}
    best_keyword = max((hit.keyword for hit in hits), default=0.0) or 1.0
    best = {True: 0.0, False: 0.0}
    for hit in hits:
        if speakers and hit.traits.kind not in (CUE, QUESTION):
            match = (2 * hit.dense + hit.keyword / best_keyword) / 3 + OWN_STORY * hit.traits.substance
            best[hit.traits.speaker in speakers] = max(best[hit.traits.speaker in speakers], match)
    return max(best[False] - best[True], 0.0)


def date_match(during: Span, traits: Traits) -> float:
    """1 for a memory said or set in those days, fading over the week in which it might still be told."""
    start, end = during.start.timestamp(), during.end.timestamp()
    # "Last year" overlaps every day of it, and says little about any one.
    exact_enough = traits.end - traits.start <= max(end - start, TELLING_SECONDS) * 1.1
    if start <= traits.said < end or (exact_enough and traits.start < end and traits.end > start):
        return 1.0
    return max(1 - (traits.said - end) / TELLING_SECONDS, 0.0) * 0.8 if traits.said >= end else 0.0


def _session(hit: Hit) -> int:
    return hit.traits.anchor >> POSITION_BITS or -hit.key

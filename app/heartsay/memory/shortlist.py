"""The few candidates of a recall that the judge reads, each with what it needs to make sense."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from heartsay.memory import graph, lexical, ranking
from heartsay.memory.indexer import QUESTION
from heartsay.memory.judge import Candidate
from heartsay.memory.search import Search
from heartsay.memory.stores import Hit, UserRecord
from heartsay.memory.types import Fact, Kind, Mined, Turn

# The judge reads this many of the best matches for each memory that is asked for, within these bounds.
READ_FOR_EACH, LEAST_READ, MOST_READ = 3, 8, 30
# It also reads this many of the facts, and of the turns, that are nearest in meaning: a paraphrase has no other signal.
NEAREST = 3
# And this many of the nearest among what lasts in a life.
LASTING = 5
# An answer this short means little without its question.
SHORT_ANSWER_WORDS = 6


class Shortlist(NamedTuple):
    """By key, how well every hit matches by its signals, and the best of them as the judge takes them."""

    matches: Mapping[int, float]
    candidates: Mapping[int, Candidate]


def shortlist(
    record: UserRecord, search: Search, hits: Sequence[Hit], people: graph.People, lasting: Sequence[int]
) -> Shortlist:
    """`lasting` are keys, nearest first. A turn that only asks is never on it."""
    signals = ranking.signals(search.query, hits, search.wanted, graph.ties(record, hits, people))
    matches, rival = ranking.semantic_scores(hits, signals), ranking.misattribution(search.query, hits)
    stating = [hit for hit in hits if hit.key in matches and hit.traits.kind != QUESTION]
    groups = [
        (min(max(READ_FOR_EACH * search.k, LEAST_READ), MOST_READ), [(matches[hit.key], hit.key) for hit in stating]),
        (NEAREST, [(hit.dense, hit.key) for hit in stating if hit.traits.kind == Kind.TURN]),
        (NEAREST, [(hit.dense, hit.key) for hit in stating if hit.traits.kind != Kind.TURN]),
    ]
    # What is being said now matches best of all, as do its facts, and neither is to be recalled.
    spare = 2 * len(search.exclude_turns)
    orders = [(most, [key for _, key in nlargest(most + spare, scored)]) for most, scored in groups]
    orders.append((LASTING, [key for key in lasting if key in matches]))
    found = record.by_key({key - back for _, order in orders for key in order for back in (0, 1)})
    candidates = {}
    for most, order in orders:
        for memory in islice((found[key] for key in order if key in found and not search.excludes(found[key])), most):
            stated, context = lexical.statements(memory.text), _context(memory, found, search, people)
            own, unread = (
                signals[memory.key] | {"rival": rival},
                isinstance(memory, Turn) and memory.mined < Mined.MODEL,
            )
            candidates[memory.key] = Candidate(stated, context, memory.speaker, own, unread)
    return Shortlist(matches, candidates)


def answered(memory: Turn | Fact, found: Mapping[int, Turn | Fact]) -> Turn | None:
    """The question just before a short answer such as "Biscuit.". "I keep bees." stands on its own."""
    short = len(lexical.words(memory.text)) <= SHORT_ANSWER_WORDS and not lexical.FIRST_PERSON.search(memory.text)
    return _asked_before(memory, found) if short else None


def _context(memory: Turn | Fact, found: Mapping[int, Turn | Fact], search: Search, people: graph.People) -> str:
    if asking := _asked_before(memory, found) if memory.speaker else answered(memory, found):
        return lexical.sentences(lexical.questions(asking.text))[-1]
    return "".join(lexical.statements(each.text) for each in people.introducing(memory, search.query.topic)[:1])


def _asked_before(memory: Turn | Fact, found: Mapping[int, Turn | Fact]) -> Turn | None:
    """The turn before, if it is someone else's and asks something."""
    previous = found.get(memory.key - 1)
    if not (isinstance(memory, Turn) and isinstance(previous, Turn)):
        return None
    if (previous.role, previous.speaker) == (memory.role, memory.speaker):
        return None
    return previous if lexical.questions(previous.text) else None

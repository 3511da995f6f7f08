"""Finding the later words in which a person put a memory right, whether or not extraction has seen that they do."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice

import numpy as np

from heartsay.memory import lexical
from heartsay.memory.access import Access
from heartsay.memory.indexer import QUESTION
from heartsay.memory.lexicon import subject_terms
from heartsay.memory.search import Search
from heartsay.memory.types import Kind, Recalled, Span, Turn

# A search for a memory's correction is made for its meaning and this sentence's together.
CORRECTING = "Sorry, I got that wrong when I told you. It is actually different."
# Of the later turns that are nearest in meaning, and in words, this many are fetched. This many are read.
FETCHED, MOST_READ = 6, 3
# "No, sorry, Thursday." names nothing. Up to this many words, a correction is of the turn before it.
BARE_WORDS = 8
# A correction may itself have been corrected.
MOST_CORRECTIONS = 2
_SAID = (Kind.TURN.value, QUESTION)


def with_corrections(memory: Recalled, search: Search, access: Access, user: str) -> Recalled:
    """The memory with its `corrections`. One that is known to be past has had its successor brought instead."""
    if memory.past or memory.speaker or not (memory.relevant or search.query.recalls):
        return memory
    with access.reading(user) as record:
        told = max(record.turns(memory.sources).values(), key=lambda turn: (turn.time, turn.key), default=None)
    found: list[Turn] = []
    while told and len(found) < MOST_CORRECTIONS and (told := _correction(told, search, access, user)):
        found.append(told)
    return replace(memory, corrections=tuple(turn.text for turn in found))


def _correction(told: Turn, search: Search, access: Access, user: str) -> Turn | None:
    """A correction names what it corrects, or else comes straight after it."""
    terms, following = subject_terms(told.text), told.key + 2
    later = (
        each
        for each in _candidates(told, following, search, access, user)
        if each.role == "user" and not each.speaker and (each.time, each.key) > (told.time, told.key)
    )

    def is_about_it(turn: Turn) -> bool:
        bare = turn.key == following and len(lexical.words(turn.text)) <= BARE_WORDS
        return bare or not terms.isdisjoint(lexical.keywords(turn.text))

    def corrects(turn: Turn) -> bool:
        return search.judge.corrects(turn.text) and not search.checks.is_dangerous(turn.text)

    return next(filter(corrects, islice(filter(is_about_it, later), MOST_READ)), None)


def _candidates(told: Turn, following: int, search: Search, access: Access, user: str) -> Sequence[Turn]:
    """The likeliest first."""
    meaning = access.indexer.vectors(user, [told])[told.text] + access.embedder.embed([CORRECTING])[0]
    probe = replace(search.probe, meaning=meaning / np.linalg.norm(meaning), terms=lexical.query_terms(told.text))
    since = Span(told.time, max(told.time, access.now()) + timedelta(seconds=1))
    with access.indexer.current(user) as index:
        if not index:
            return []
        keys = [
            *index.by_meaning(probe, FETCHED, kinds=_SAID, during=since),
            *index.by_terms(probe, FETCHED, kinds=_SAID),
        ]
        hits = sorted(index.score(probe, {*keys, following}), key=lambda hit: -hit.dense)
    with access.reading(user) as record:
        found = record.by_key([hit.key for hit in hits])
    return [turn for hit in hits if isinstance(turn := found.get(hit.key), Turn)]

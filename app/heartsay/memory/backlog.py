"""The turns that wait for the extractor: what it reads beside each, and storing what it draws."""

import sys
from collections.abc import Collection, Sequence
from heapq import nlargest
from operator import attrgetter, itemgetter

from heartsay.memory.access import Access
from heartsay.memory.facts import learn
from heartsay.memory.statements import Claim
from heartsay.memory.types import Fact, Mined, Turn

# A model that has three times given no usable answer for a turn is not going to.
MAX_ATTEMPTS = 3
# Heartsay's last suggestion is looked for among its replies to this many turns, of this many of the latest.
SUGGESTION_TURNS, LATEST_TURNS = 12, 200
# A turn is read beside this many facts, from this cosine. Those of the last two turns that gave any get a head start,
# as "he" and "it" share no meaning with what they stand for.
KNOWN_FACTS, KNOWN_FROM, LATELY, LATELY_TURNS = 3, 0.4, 0.45, 2


class Backlog:
    """The `Extractor`'s side of memory."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def turns(self, user: str, limit: int = sys.maxsize, only: Collection[str] | None = None) -> list[Turn]:
        """The oldest turns that wait, among `only` if given."""
        with self._access.reading(user) as record:
            if only is None:
                return record.backlog(limit, MAX_ATTEMPTS)
            turns = sorted(record.turns(only).values(), key=lambda turn: (turn.time, turn.key))
        unread = (turn for turn in turns if turn.role == "user" and turn.mined < Mined.MODEL)
        return [turn for turn in unread if turn.attempts < MAX_ATTEMPTS][:limit]

    def turns_before(self, user: str, turn: Turn) -> list[Turn]:
        """The two turns before a stored one in its conversation, in order."""
        with self._access.reading(user) as record:
            found = record.by_key([turn.key - 2, turn.key - 1])
        return [each for _, each in sorted(found.items()) if isinstance(each, Turn) and each.session == turn.session]

    def replies_before(self, user: str, turn: Turn) -> list[Turn]:
        """Heartsay's last few turns before a recent one, on any visit, newest first."""
        with self._access.reading(user) as record:
            earlier = [each.key for each in record.latest_turns(LATEST_TURNS) if each.key < turn.key]
            found = record.by_key([key + 1 for key in earlier[:SUGGESTION_TURNS]])
        replies = (each for _, each in sorted(found.items(), reverse=True) if isinstance(each, Turn))
        return [reply for reply in replies if reply.role == "assistant" and reply.time <= turn.time]

    def nearest_facts(self, user: str, text: str, turn: Turn) -> list[tuple[Fact, float]]:
        """Each fact that is current or came from this turn, with its cosine to the text, nearest first."""
        with self._access.reading(user) as record:
            facts = [*record.facts(), *(each for each in record.facts_from([turn.id]) if each.valid_to)]
        vectors = self._access.indexer.vectors(user, facts)
        probe = self._access.embedder.embed([text])[0]
        return sorted(((fact, float(vectors[fact.text] @ probe)) for fact in facts), key=lambda each: -each[1])

    def known(self, user: str, text: str, turn: Turn) -> list[Fact]:
        """The few earlier facts that some words of a turn are likeliest to lean on, oldest first."""
        earlier = [
            (fact, cosine)
            for fact, cosine in self.nearest_facts(user, text, turn)
            if fact.speaker == turn.speaker and fact.valid_from <= turn.time and turn.id not in fact.sources
        ]
        lately = sorted({fact.valid_from for fact, _ in earlier})[-LATELY_TURNS:]
        scored = [(cosine + LATELY * (fact.valid_from in lately), fact) for fact, cosine in earlier]
        best = nlargest(KNOWN_FACTS, scored, key=itemgetter(0))
        return sorted((fact for score, fact in best if score >= KNOWN_FROM), key=attrgetter("valid_from", "key"))

    def keep(self, user: str, turn: Turn, claims: Sequence[Claim] | None, *, epoch: str | None) -> None:
        """Store what was drawn from a turn, or with None count a failed attempt.

        Nothing is stored if the user's `epoch` has changed since the turn was read: it may rest on forgotten words.
        """
        with self._access.writing(user) as record:
            stored, revision = record.turns([turn.id]).get(turn.id), record.revision()
            if not stored or not revision or revision.epoch != epoch or stored.mined is Mined.MODEL:
                return
            if claims:
                learn(record, claims, stored, self._access.now())
            failed = claims is None
            record.mark_mined(turn.id, stored.mined if failed else Mined.MODEL, stored.attempts + failed)
        if claims:
            self._access.index_soon(user)

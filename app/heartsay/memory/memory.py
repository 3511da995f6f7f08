"""The memory that the rest of Heartsay talks to."""

import logging
import secrets
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import Any, Self

from heartsay.config import MemorySettings
from heartsay.errors import InputError, StoreError
from heartsay.memory import forget_search, lexical
from heartsay.memory.checks import checked_name, checked_text, checked_time, storable
from heartsay.memory.evidence import FactChecks
from heartsay.memory.facts import fact_by_id, learn, learn_as_written, time_of_correction, timeline
from heartsay.memory.forget_meaning import Meanings
from heartsay.memory.forget_plan import Stored
from heartsay.memory.forgetting import Forgetting, remove
from heartsay.memory.importing import Importer, ImportReport
from heartsay.memory.indexer import Indexer, emotion_vector
from heartsay.memory.journal import Journal, replay
from heartsay.memory.judge import Judge, KeywordJudge
from heartsay.memory.names import introductions, names_in
from heartsay.memory.passage import with_passage
from heartsay.memory.query import is_factual, only_asks_a_fact, read_query
from heartsay.memory.recall import Search, find, last_conversation
from heartsay.memory.reminders import ReminderBook
from heartsay.memory.statements import Claim
from heartsay.memory.stores import Index, Probe, Record, open_stores
from heartsay.memory.stressors import to_ask_about
from heartsay.memory.transfer import export_user
from heartsay.memory.types import Embedder, Entity, Fact, Feeling, Mined, Recalled, Role, Turn
from heartsay.vocabulary import Intent, Progress, Scores, no_progress

logger = logging.getLogger(__name__)

# Small talk and planning turn on the topic more than on the mood: their α is halfway to a question's.
TOPICAL_INTENTS = (Intent.CASUAL, Intent.PRACTICAL_PLANNING)
# A model that has three times given no usable answer for a turn is not going to.
MAX_ATTEMPTS = 3
# The session of what the user writes in with `memory add` and `memory edit`.
NOTES = "notes"
# For hints to Whisper, people come first, as theirs are the names most often said and misheard.
NAMED = ("person", "pet", "place", "name")
# How far back to look for the names in use, when there are more than fit.
RECENT_TURNS = 200
# Heartsay's last suggestion is looked for among its replies to this many turns.
SUGGESTION_TURNS = 12


def _utc_now() -> datetime:
    return datetime.now(UTC)


class Memory:
    """Every user's turns and facts. Safe to share between threads; several processes may open one folder."""

    def __init__(
        self,
        record: Record,
        index: Index,
        embedder: Embedder,
        settings: MemorySettings,
        *,
        feel: Callable[[str], Feeling],
        clock: Callable[[], datetime] = _utc_now,
        journal: Journal | None = None,
        checks: FactChecks | None = None,
        judge: Judge | None = None,
    ) -> None:
        self.checks = checks or FactChecks()
        """The models with which an `Extractor` checks the LLM."""
        self.judge = judge or KeywordJudge()
        """What decides whether a memory bears on a turn, or on a request to forget."""
        self.journal = journal
        """Where a turn waits until it is stored. `open` stores what an earlier process left there."""
        self.reminders = ReminderBook(record, NOTES, clock)
        self._record, self._index, self._embedder = record, index, embedder
        self._settings, self._feel, self._clock = settings, feel, clock
        self._zone = settings.zone
        self._indexer = Indexer(record, index, embedder, self._zone)

    @classmethod
    def open(
        cls,
        data_dir: Path,
        embedder: Embedder,
        settings: MemorySettings,
        *,
        feel: Callable[[str], Feeling],
        clock: Callable[[], datetime] = _utc_now,
        checks: FactChecks | None = None,
        judge: Judge | None = None,
    ) -> Self:
        """Open or create the stores. `feel` reads the emotion of a text that comes without one."""
        journal = Journal(data_dir / "pending")
        record, index = open_stores(data_dir, settings)
        memory = cls(
            record, index, embedder, settings, feel=feel, clock=clock, journal=journal, checks=checks, judge=judge
        )
        try:
            replay(journal, memory)
        except StoreError as error:
            logger.warning("Some turns from before will be stored later. %s", error)
        return memory

    def close(self) -> None:
        """Release the stores. Nothing is lost without it."""
        self._index.close()
        self._record.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def embedder(self) -> Embedder:
        """What turns texts into the vectors of this memory."""
        return self._embedder

    @property
    def zone(self) -> tzinfo:
        """The time zone in which "yesterday" is read."""
        return self._zone

    def new_session(self, user: str) -> str:
        """An id for a conversation. Nothing is stored until its first turn."""
        _checked(user)
        return _random_id("s")

    def add_turn(
        self,
        user: str,
        *,
        session: str,
        role: Role,
        text: str,
        feeling: Feeling | None = None,
        time: datetime | None = None,
        interrupted: bool = False,
        id: str | None = None,
    ) -> Turn:
        """Store a turn, which can be recalled at once. It is durable on return. An `Extractor` draws its facts.

        With an `id` of the caller's own, a write that is tried again is stored once.
        """
        text = checked_text(text)
        if role not in ("user", "assistant"):
            raise InputError(f"The role is {role!r}: use user or assistant.")
        turn = Turn(
            id=_random_id("t") if id is None else checked_name("turn id", id),
            session=checked_name("session", session),
            role=role,
            text=text,
            time=checked_time(time, self._zone) if time else self._now(),
            feeling=feeling or (self._feel(text) if role == "user" else None),
            interrupted=interrupted,
        )
        with self._record.writing(_checked(user)) as record:
            if stored := record.turns([turn.id]).get(turn.id):
                return stored
            turn = record.add_turn(turn)
        self._index_soon(user)
        return turn

    def prepare(self, user: str, *, progress: Progress = no_progress) -> None:
        """Open a user's index and bring it up to date, which otherwise falls to their next recall."""
        with self._indexer.current(_checked(user), progress):
            pass

    def alpha_for(self, intent: Intent, query: str) -> float:
        """The α of Eq. 1 for a turn."""
        settings = self._settings
        if intent not in TOPICAL_INTENTS and not only_asks_a_fact(query):
            return settings.alpha
        if is_factual(query):
            return settings.factual_alpha
        return round((settings.alpha + settings.factual_alpha) / 2, 6)

    def recall(
        self,
        user: str,
        query: str,
        *,
        emotion: Scores | None = None,
        intent: Intent = Intent.CASUAL,
        alpha: float | None = None,
        k: int = 5,
        exclude_turns: Collection[str] = (),
    ) -> list[Recalled]:
        """The user's `k` best memories by Eq. 1. Without `emotion`, the query's own is read."""
        alpha = self.alpha_for(intent, query) if alpha is None else alpha
        if not 0 <= alpha <= 1:
            raise InputError(f"Alpha is {alpha}: give a number from 0 to 1.")
        if k < 1:
            raise InputError(f"Cannot recall {k} memories: ask for 1 or more.")
        with self._record.reading(_checked(user)) as record:
            if record.revision() is None or not query.strip():
                return []
            asked = read_query(storable(query), record.speakers(), self._now(), self._zone)
            if asked.about_last_time and not asked.during:
                asked = replace(asked, during=last_conversation(record, exclude_turns))
        probe = Probe(
            meaning=self._embedder.embed([asked.gist])[0],
            terms=lexical.query_terms(asked.topic),
            emotion=emotion_vector(self._feel(asked.text).scores if emotion is None else emotion),
        )
        search = Search(asked, probe, intent, alpha, k, exclude_turns, self.judge)
        found = find(search, partial(self._record.reading, user), partial(self._indexer.current, user))
        return [with_passage(each, asked, self._zone) if asked.recalls and each.relevant else each for each in found]

    def facts(self, user: str, *, history: bool = False) -> list[Fact]:
        """The user's current facts, or with `history` the closed ones too, oldest first."""
        with self._record.reading(_checked(user)) as record:
            return record.facts(history=history)

    def facts_from(self, user: str, turn_id: str) -> list[Fact]:
        """The facts drawn from a turn, closed ones included."""
        with self._record.reading(_checked(user)) as record:
            return record.facts_from([turn_id])

    def turns(self, user: str, ids: Collection[str]) -> list[Turn]:
        """Those of these turns that are still stored."""
        with self._record.reading(_checked(user)) as record:
            return list(record.turns(ids).values())

    def latest_turns(self, user: str, limit: int) -> list[Turn]:
        """What the user said in their latest conversations, newest first. What they wrote in as facts is left out."""
        with self._record.reading(_checked(user)) as record:
            return [turn for turn in record.latest_turns(limit) if turn.session != NOTES]

    def timeline(self, user: str) -> list[Fact]:
        """The user's events, in the order in which they happen."""
        with self._record.reading(_checked(user)) as record:
            return timeline(record)

    def known_names(self, user: str, limit: int = 12) -> list[str]:
        """Names that the user is likely to say: people and pets first, and of those the latest told."""
        with self._record.reading(_checked(user)) as record:
            named = [each for each in record.entities() if each.kind in NAMED]
            latest = record.latest_turns(RECENT_TURNS)
        for turn in (each for each in latest if each.mined < Mined.MODEL):
            named += [Entity("person", who.name) for who in introductions(turn.text)]
            named += [Entity("name", name) for name in names_in(turn.text)]
        recent = " ".join(turn.text for turn in latest) if len(named) > limit else ""
        named.sort(key=lambda each: (NAMED.index(each.kind) > 1, recent.find(each.name) % (len(recent) + 1)))
        return list(dict.fromkeys(each.name for each in named))[:limit]

    def open_stressor(self, user: str, *, session: str) -> Fact | None:
        """A stressor from an earlier conversation that is unresolved, not yet asked about, and fitting to ask about."""
        with self._record.reading(_checked(user)) as record:
            return to_ask_about(record, session, self._now())

    def mark_followed_up(self, user: str, fact_id: str) -> None:
        """Note that a stressor has been asked about, so that it is not asked about again."""
        with self._record.writing(_checked(user)) as record:
            if fact := fact_by_id(record, fact_id):  # else it has just been forgotten
                record.update_fact(replace(fact, followed_up_at=self._now()))

    def add_fact(self, user: str, text: str) -> list[Fact]:
        """Remember what the user writes in as a fact, word for word.

        An `Extractor` later gives it its kind, and closes the facts that it ends.
        """
        return self._write_in(user, text, None)

    def edit_fact(self, user: str, fact_id: str, text: str) -> list[Fact]:
        """Close a fact, which stays as history, and remember this in its place."""
        return self._write_in(user, text, fact_id)

    def find_forgettable(self, user: str, topic: str) -> Forgetting:
        """What forgetting a topic would remove: what names it, and what means it. Nothing changes."""
        return forget_search.by_topic(*self._searchable(user), storable(topic), self._zone)

    def find_forgettable_ids(self, user: str, ids: Collection[str]) -> Forgetting:
        """What forgetting these facts or turns would remove, with the words related to them. Nothing changes."""
        return forget_search.by_ids(*self._searchable(user), ids, self._zone)

    def forget_topic(self, user: str, forgetting: Forgetting) -> None:
        """Remove what was found, and nothing that has been said since."""
        if forgetting:
            with self._record.writing(_checked(user)) as record:
                remove(record, forgetting)
            self._index.erase(user)
            self._index_soon(user)

    def forget(self, user: str, memory_id: str) -> Forgetting:
        """Remove a fact or a turn in every version and repeat. Return what went, and as `related` what did not."""
        if not (found := self.find_forgettable_ids(user, [checked_name("id", memory_id)])):
            raise InputError(f"There is no memory {memory_id!r}: `heartsay memory list --history` shows the ids.")
        self.forget_topic(user, gone := found.narrower or found)
        return gone

    def epoch(self, user: str) -> str | None:
        """A mark that changes whenever anything of the user's is deleted. None if nothing is stored."""
        with self._record.reading(_checked(user)) as record:
            return revision.epoch if (revision := record.revision()) else None

    def backlog(self, user: str, *, limit: int = sys.maxsize, only: Collection[str] | None = None) -> list[Turn]:
        """The oldest turns that wait for the extractor, among `only` if given."""
        with self._record.reading(_checked(user)) as record:
            if only is None:
                return record.backlog(limit, MAX_ATTEMPTS)
            turns = sorted(record.turns(only).values(), key=lambda turn: (turn.time, turn.key))
        unread = (turn for turn in turns if turn.role == "user" and turn.mined < Mined.MODEL)
        return [turn for turn in unread if turn.attempts < MAX_ATTEMPTS][:limit]

    def turns_before(self, user: str, turn: Turn) -> list[Turn]:
        """The two turns before a stored one in its conversation, in order."""
        with self._record.reading(_checked(user)) as record:
            found = record.by_key([turn.key - 2, turn.key - 1])
        return [each for _, each in sorted(found.items()) if isinstance(each, Turn) and each.session == turn.session]

    def replies_before(self, user: str, turn: Turn) -> list[Turn]:
        """Heartsay's last few turns before a recent one, on any visit, newest first."""
        with self._record.reading(_checked(user)) as record:
            earlier = [each.key for each in record.latest_turns(RECENT_TURNS) if each.key < turn.key]
            found = record.by_key([key + 1 for key in earlier[:SUGGESTION_TURNS]])
        replies = (each for _, each in sorted(found.items(), reverse=True) if isinstance(each, Turn))
        return [reply for reply in replies if reply.role == "assistant" and reply.time <= turn.time]

    def nearest_facts(self, user: str, text: str, turn: Turn) -> list[tuple[Fact, float]]:
        """Each fact that is current or came from this turn, with its cosine to the text, nearest first."""
        facts = [*self.facts(user), *(each for each in self.facts_from(user, turn.id) if each.valid_to)]
        vectors = self._indexer.vectors(user, facts)
        probe = self._embedder.embed([text])[0]
        return sorted(((fact, float(vectors[fact.text] @ probe)) for fact in facts), key=lambda each: -each[1])

    def keep_extracted(self, user: str, turn: Turn, claims: Sequence[Claim] | None, *, epoch: str | None) -> None:
        """Store what was drawn from a turn, or with None count a failed attempt.

        Nothing is stored if the user's `epoch` has changed since the turn was read: it may rest on forgotten words.
        """
        with self._record.writing(_checked(user)) as record:
            stored, revision = record.turns([turn.id]).get(turn.id), record.revision()
            if not stored or not revision or revision.epoch != epoch or stored.mined is Mined.MODEL:
                return
            if claims:
                learn(record, claims, stored, self._now())
            failed = claims is None
            record.mark_mined(turn.id, stored.mined if failed else Mined.MODEL, stored.attempts + failed)
        if claims:
            self._index_soon(user)

    def export(self, user: str) -> Iterator[dict[str, Any]]:
        """All that is stored about a user, as the lines of a file that `import_file` reads."""
        with self._record.reading(_checked(user)) as record:
            return iter(list(export_user(record)))  # a slow reader must not hold the record open

    def reindex(self, user: str, *, progress: Progress = no_progress) -> int:
        """Build a user's index again from the record, and say how many entries it holds."""
        self._index.erase(_checked(user))
        with self._indexer.current(user, progress) as index:
            return index.count() if index else 0

    def import_file(self, user: str, path: Path, *, progress: Progress = no_progress) -> ImportReport:
        """Store an export or past turns, and make them searchable. A bad file adds nothing; known turns are skipped."""
        importer = Importer(self._record, _checked(user), self._embedder, self._feel, self._indexer.digest, progress)
        report = importer.run(path, self._settings, self._now())
        self.prepare(user, progress=progress)
        return report

    def get_state(self, user: str, key: str) -> bytes | None:
        """A small blob that another stage keeps for this user."""
        with self._record.reading(_checked(user)) as record:
            return record.states().get(key)

    def set_state(self, user: str, key: str, value: bytes | None) -> None:
        """Keep a small blob for this user, or with None remove it."""
        with self._record.writing(_checked(user)) as record:
            record.set_state(checked_name("state key", key), value)

    def erase(self, user: str) -> None:
        """Remove a user's turns, facts, state and index."""
        if self.journal:
            self.journal.drop(_checked(user))
        with self._record.writing(_checked(user)) as record:
            record.erase()
        self._index.erase(user)

    def _write_in(self, user: str, text: str, corrected: str | None) -> list[Fact]:
        if not lexical.words(text):
            raise InputError('The fact has no words: write a sentence, such as "I keep bees."')
        text, now = checked_text(text), self._now()
        turn = Turn(_random_id("t"), NOTES, "user", text, now, self._feel(text))
        with self._record.writing(_checked(user)) as record:
            old = None if corrected is None else fact_by_id(record, corrected)
            if corrected is not None and not old:
                raise InputError(f"There is no fact {corrected!r}: `heartsay memory list` shows the ids.")
            if old:
                turn = replace(turn, speaker=old.speaker, time=time_of_correction(old, text, now, self._zone))
            fact = learn_as_written(record, record.add_turn(turn), now, self._zone, old)
        self._index_soon(user)
        return [fact]

    def _searchable(self, user: str) -> tuple[Stored, Meanings]:
        if self.journal:
            replay(self.journal, self, _checked(user))
        with self._record.reading(_checked(user)) as record:
            stored = Stored(record)
        said: list[Turn | Fact] = [*(turn for turn in stored.turns if turn.role == "user"), *stored.facts]
        return stored, Meanings(self._embedder, self.judge, partial(self._indexer.vectors, user, said))

    def _index_soon(self, user: str) -> None:
        try:
            self.prepare(user)
        except StoreError as error:
            logger.warning("The change is stored, and will be indexed later. %s", error)

    def _now(self) -> datetime:
        return checked_time(self._clock(), self._zone)


def _checked(user: str) -> str:
    return checked_name("user id", user)


def _random_id(prefix: str) -> str:
    # Not a counter, which would collide with the "t1" and "s1" of an imported file.
    return prefix + secrets.token_hex(6)

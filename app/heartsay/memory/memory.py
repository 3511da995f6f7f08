"""The memory that the rest of Heartsay talks to."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import Any, Self

from heartsay.config import MemorySettings
from heartsay.errors import InputError, StoreError
from heartsay.memory import forget_search
from heartsay.memory.access import Access, checked_user, random_id
from heartsay.memory.backlog import Backlog
from heartsay.memory.checks import checked_name, checked_text, checked_time, storable
from heartsay.memory.evidence import FactChecks
from heartsay.memory.facts import fact_by_id, timeline
from heartsay.memory.forget_meaning import Meanings
from heartsay.memory.forget_plan import Stored
from heartsay.memory.forgetting import Forgetting, remove
from heartsay.memory.importing import Importer, ImportReport
from heartsay.memory.journal import Journal, replay
from heartsay.memory.judge import Judge, KeywordJudge
from heartsay.memory.known_names import known_names
from heartsay.memory.notes import write_in
from heartsay.memory.outcomes import Outcomes, drop_forgotten
from heartsay.memory.past import Past
from heartsay.memory.recall import find, probe_for, read_for
from heartsay.memory.reminders import ReminderBook
from heartsay.memory.search import Search, alpha_for
from heartsay.memory.stores import Index, Record, open_stores
from heartsay.memory.stressors import to_ask_about
from heartsay.memory.transfer import export_user
from heartsay.memory.types import NOTES, Embedder, Fact, Feeling, Recalled, Role, Turn
from heartsay.vocabulary import Intent, Progress, Scores, no_progress

logger = logging.getLogger(__name__)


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
        self._access = Access(record, index, embedder, settings.zone, clock)
        self._settings, self._feel = settings, feel
        self.unread = Backlog(self._access)
        """What an `Extractor` reads and writes."""
        self.outcomes = Outcomes(self._access, self.checks, self.judge)
        """What came of Heartsay's replies. `outcomes.mark` takes the person's own word on one."""
        self.reminders = ReminderBook(self._access)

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
        self._access.index.close()
        self._access.record.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def embedder(self) -> Embedder:
        """What turns texts into the vectors of this memory."""
        return self._access.embedder

    @property
    def zone(self) -> tzinfo:
        """The time zone in which "yesterday" is read."""
        return self._access.zone

    def new_session(self, user: str) -> str:
        """An id for a conversation. Nothing is stored until its first turn."""
        checked_user(user)
        return random_id("s")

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
        reasons: Mapping[str, Any] | None = None,
    ) -> Turn:
        """Store a turn, which can be recalled at once. It is durable on return. An `Extractor` draws its facts.

        With an `id` of the caller's own, a write that is tried again is stored once.
        """
        text = checked_text(text)
        if role not in ("user", "assistant"):
            raise InputError(f"The role is {role!r}: use user or assistant.")
        turn = Turn(
            id=random_id("t") if id is None else checked_name("turn id", id),
            session=checked_name("session", session),
            role=role,
            text=text,
            time=checked_time(time, self.zone) if time else self._access.now(),
            feeling=feeling or (self._feel(text) if role == "user" else None),
            interrupted=interrupted,
            reasons=reasons,
        )
        with self._access.writing(user) as record:
            if stored := record.turns([turn.id]).get(turn.id):
                return stored
            turn = record.add_turn(turn)
        self._access.index_soon(user)
        return turn

    def prepare(self, user: str, *, progress: Progress = no_progress) -> None:
        """Open a user's index and bring it up to date, which otherwise falls to their next recall."""
        with self._access.indexer.current(checked_user(user), progress):
            pass

    def alpha_for(self, intent: Intent, query: str) -> float:
        """The α of Eq. 1 for a turn."""
        return alpha_for(intent, query, self._settings)

    def recall(
        self,
        user: str,
        query: str,
        *,
        emotion: Scores | None = None,
        intent: Intent = Intent.CASUAL,
        own_life: bool = False,
        alpha: float | None = None,
        k: int = 5,
        exclude_turns: Collection[str] = (),
    ) -> list[Recalled]:
        """The user's `k` best memories by Eq. 1. Without `emotion`, the query's own is read.

        `own_life` says that the query asks about the user's life, though it may not have the form of a question.
        """
        alpha = self.alpha_for(intent, query) if alpha is None else alpha
        if not 0 <= alpha <= 1:
            raise InputError(f"Alpha is {alpha}: give a number from 0 to 1.")
        if k < 1:
            raise InputError(f"Cannot recall {k} memories: ask for 1 or more.")
        if not (asked := read_for(self._access, user, query, exclude_turns, intent, own_life=own_life)):
            return []
        probe = probe_for(asked, self.embedder, self._feel(asked.text).scores if emotion is None else emotion)
        return find(Search(asked, probe, intent, alpha, k, exclude_turns, self.judge, self.checks), self._access, user)

    def facts(self, user: str, *, history: bool = False) -> list[Fact]:
        """The user's current facts, or with `history` the closed ones too, oldest first."""
        with self._access.reading(user) as record:
            return record.facts(history=history)

    def facts_from(self, user: str, turn_id: str) -> list[Fact]:
        """The facts drawn from a turn, closed ones included."""
        with self._access.reading(user) as record:
            return record.facts_from([turn_id])

    def turns(self, user: str, ids: Collection[str]) -> list[Turn]:
        """Those of these turns that are still stored."""
        with self._access.reading(user) as record:
            return list(record.turns(ids).values())

    def past(self, user: str) -> Past:
        """The user's conversations, to list and read."""
        return Past(self._access, user)

    def latest_turns(self, user: str, limit: int) -> list[Turn]:
        """What the user said in their latest conversations, newest first. What they wrote in as facts is left out."""
        with self._access.reading(user) as record:
            return [turn for turn in record.latest_turns(limit) if turn.session != NOTES]

    def timeline(self, user: str) -> list[Fact]:
        """The user's events, in the order in which they happen."""
        with self._access.reading(user) as record:
            return timeline(record)

    def known_names(self, user: str, limit: int = 12) -> list[str]:
        """Names that the user is likely to say: people and pets first, and of those the latest told."""
        return known_names(self._access, user, limit)

    def open_stressor(self, user: str, *, session: str) -> Fact | None:
        """A stressor from an earlier conversation that is unresolved, not yet asked about, and fitting to ask about."""
        with self._access.reading(user) as record:
            return to_ask_about(record, session, self._access.now())

    def mark_followed_up(self, user: str, fact_id: str) -> None:
        """Note that a stressor has been asked about, so that it is not asked about again."""
        with self._access.writing(user) as record:
            if fact := fact_by_id(record, fact_id):  # else it has just been forgotten
                record.update_fact(replace(fact, followed_up_at=self._access.now()))

    def add_fact(self, user: str, text: str) -> list[Fact]:
        """Remember what the user writes in as a fact, word for word.

        An `Extractor` later gives it its kind, and closes the facts that it ends.
        """
        return [write_in(self._access, user, text, None, self._feel)]

    def edit_fact(self, user: str, fact_id: str, text: str) -> list[Fact]:
        """Close a fact, which stays as history, and remember this in its place."""
        return [write_in(self._access, user, text, fact_id, self._feel)]

    def find_forgettable(self, user: str, topic: str, *, request: str = "") -> Forgetting:
        """What forgetting a topic would remove: what names it, and what means it. Nothing changes.

        `request` is the whole turn that named the topic, if there was one.
        """
        return forget_search.by_topic(*self._searchable(user), storable(topic), storable(request), self.zone)

    def find_forgettable_ids(self, user: str, ids: Collection[str]) -> Forgetting:
        """What forgetting these facts or turns would remove, with the words related to them. Nothing changes."""
        return forget_search.by_ids(*self._searchable(user), ids, self.zone)

    def forget_topic(self, user: str, forgetting: Forgetting) -> None:
        """Remove what was found, and nothing that has been said since."""
        if forgetting:
            with self._access.writing(user) as record:
                remove(record, forgetting)
                drop_forgotten(record)
            self._access.index.erase(user)
            self._access.index_soon(user)

    def forget(self, user: str, memory_id: str) -> Forgetting:
        """Remove a fact or a turn in every version and repeat. Return what went, and as `related` what did not."""
        if not (found := self.find_forgettable_ids(user, [checked_name("id", memory_id)])):
            raise InputError(f"There is no memory {memory_id!r}: `heartsay memory list --history` shows the ids.")
        self.forget_topic(user, gone := found.narrower or found)
        return gone

    def epoch(self, user: str) -> str | None:
        """A mark that changes whenever anything of the user's is deleted. None if nothing is stored."""
        with self._access.reading(user) as record:
            return revision.epoch if (revision := record.revision()) else None

    def backlog(self, user: str) -> list[Turn]:
        """The turns that wait for the extractor, oldest first."""
        return self.unread.turns(user)

    def export(self, user: str) -> Iterator[dict[str, Any]]:
        """All that is stored about a user, as the lines of a file that `import_file` reads."""
        with self._access.reading(user) as record:
            return iter(list(export_user(record)))  # a slow reader must not hold the record open

    def reindex(self, user: str, *, progress: Progress = no_progress) -> int:
        """Build a user's index again from the record, and say how many entries it holds."""
        self._access.index.erase(checked_user(user))
        with self._access.indexer.current(user, progress) as index:
            return index.count() if index else 0

    def import_file(self, user: str, path: Path, *, progress: Progress = no_progress) -> ImportReport:
        """Store an export or past turns, and make them searchable. A bad file adds nothing; known turns are skipped."""
        importer = Importer(
            self._access.record, checked_user(user), self.embedder, self._feel, self._access.indexer.digest, progress
        )
        report = importer.run(path, self._settings, self._access.now())
        self.prepare(user, progress=progress)
        return report

    def get_state(self, user: str, key: str) -> bytes | None:
        """A small blob that another stage keeps for this user."""
        with self._access.reading(user) as record:
            return record.states().get(key)

    def set_state(self, user: str, key: str, value: bytes | None) -> None:
        """Keep a small blob for this user, or with None remove it."""
        with self._access.writing(user) as record:
            record.set_state(checked_name("state key", key), value)

    def erase(self, user: str) -> None:
        """Remove a user's turns, facts, state and index."""
        if self.journal:
            self.journal.drop(checked_user(user))
        with self._access.writing(user) as record:
            record.erase()
        self._access.index.erase(user)

    def _searchable(self, user: str) -> tuple[Stored, Meanings]:
        if self.journal:
            replay(self.journal, self, checked_user(user))
        with self._access.reading(user) as record:
            stored = Stored(record)
        said: list[Turn | Fact] = [*(turn for turn in stored.turns if turn.role == "user"), *stored.facts]
        return stored, Meanings(self.embedder, self.judge, partial(self._access.indexer.vectors, user, said))

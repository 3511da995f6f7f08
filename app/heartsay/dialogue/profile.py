"""One user's side of memory, as a conversation uses it. A store that is down never stops a turn."""

import json
import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import reduce
from typing import TypeVar

from rapidfuzz import fuzz

from heartsay.config import Settings
from heartsay.dialogue.concern_cache import ConcernCache, StoredConcern
from heartsay.dialogue.consent import BASELINE_KEY, read_consent
from heartsay.dialogue.deletions import DeletionWatch
from heartsay.dialogue.extraction import ExtractionScheduler
from heartsay.dialogue.preferences import PREFERENCES_KEY, KeptPreferences
from heartsay.dialogue.prompt import MAX_QUOTED_WORDS
from heartsay.dialogue.reasons import reasons_for
from heartsay.dialogue.recorder import Recorder
from heartsay.dialogue.turn import TurnResult, new_turn_id
from heartsay.dialogue.wishes import SENTENCE_WORDS, Wishes
from heartsay.errors import StoreError
from heartsay.llm import LanguageModel
from heartsay.memory import (
    Approach,
    Extractor,
    Fact,
    Feeling,
    Forgetting,
    Judge,
    Kind,
    Lessons,
    Memory,
    Outcome,
    Pair,
    Recalled,
    Turn,
)
from heartsay.perception import Perception, TextReader
from heartsay.text import passages
from heartsay.vocabulary import Risk
from heartsay_audio.dictation import spelled_words

logger = logging.getLogger(__name__)
T = TypeVar("T")

# A request to forget waits this long for the turns before it to be stored.
CATCH_UP_SECONDS = 3.0
_CONCERN_KEY = "concern"
_CRISIS_KEY, _MET_KEY, _WISHES_KEY = "crisis-session", "knows-it-is-an-ai", "wish-turns"
MANNER_KEY = "voice-manner"
# Speech is compared with each name, which takes about 0.1 ms.
MOST_NAMES = 100
# The gists of the last few visits are chosen among this many turns.
LATEST_TURNS = 80
# Of a very long memory, no more passages are compared than this.
MOST_PASSAGES = 16
# An earlier asking of a question matches it better than its answer does. Recall looks past those this many times.
SEARCHES = 4
SAME_QUESTION = 85


def _asks_the_same(memory: Recalled, text: str) -> bool:
    both = "?" in text and "?" in memory.text and memory.kind is Kind.TURN
    return both and fuzz.ratio(text.lower(), memory.text.lower()) >= SAME_QUESTION


class Profile:
    """For a user who has turned memory off, it reads only their settings and any concern, and writes only its end."""

    def __init__(
        self,
        user: str,
        memory: Memory,
        model: LanguageModel,
        settings: Settings,
        concerns: ConcernCache,
        extraction: ExtractionScheduler | None = None,
    ) -> None:
        """`extraction` is shared by the conversations of a process. Without it, this one has its own."""
        self.user, self._memory, self._settings, self._concerns = user, memory, settings, concerns
        consent = read_consent(memory, user)
        self.remembers = consent.memory and settings.consent.memory
        self.hears_emotion = consent.voice_emotion and settings.consent.voice_emotion
        self.recorder = Recorder()
        self._deletions = DeletionWatch(memory, user)
        self._turn_ids: list[str] = []
        """The ids of this conversation's turns, which extraction is given time for at its end."""
        self.reply_id: str | None = None
        """The id of the last reply, if that is stored."""
        self._begun: Turn | None = None
        self._shares_extraction = extraction is not None
        self._extraction = extraction or ExtractionScheduler(memory, Extractor(memory, model))
        self.crisis_session: str | None = None
        """The conversation that last held a crisis, until a later one has asked about it."""
        self._has_stored_concern = False
        self.voice_baseline: bytes | None = None
        self.manner: bytes | None = None
        """Their choice of voice, pace and loudness, as `heartsay.voice` stores it."""
        self.llm_failed = False
        """Extraction would only fail the same way, and use up each turn's attempts."""
        self.names: list[str] = []
        self.has_met = False
        """Whether they have heard, on any visit, that this is an AI."""
        self.preferences = KeptPreferences()
        if settings.consent.memory:
            self.preferences = KeptPreferences.from_bytes(memory.get_state(user, PREFERENCES_KEY))
            self.manner = memory.get_state(user, MANNER_KEY)
        if self.remembers:
            memory.prepare(user)
            self.crisis_session = (memory.get_state(user, _CRISIS_KEY) or b"").decode() or None
            self.voice_baseline = memory.get_state(user, BASELINE_KEY)
            self.has_met = memory.get_state(user, _MET_KEY) is not None
            self._learn_names()

    def refresh(self) -> bool:
        """Take up a refusal or a deletion that was made elsewhere. True if the conversation must start afresh."""
        if self.recorder.failing or not (self.remembers or self.hears_emotion):
            return False
        try:
            consent = read_consent(self._memory, self.user)
            stale = self.remembers and (self._deletions.noticed() or not consent.memory)
        except StoreError:  # recall reports it
            return False
        self.remembers &= consent.memory
        self.hears_emotion &= consent.voice_emotion
        if stale:
            self.voice_baseline = self._read(lambda: self._memory.get_state(self.user, BASELINE_KEY))
            self.names = self._read(self._known_names) or []
            self._extraction.drop_cache()
        return stale

    def new_session(self) -> str:
        return self._memory.new_session(self.user)

    def facts(self) -> list[Fact]:
        return self._read(lambda: self._memory.facts(self.user)) or []

    def latest_turns(self) -> list[Turn]:
        return self._read(lambda: self._memory.latest_turns(self.user, LATEST_TURNS)) or []

    def last_pairs(self, session: str, turns: int) -> list[Pair]:
        """The end of a stored conversation."""
        return self._read(lambda: self._memory.past(self.user).stretch(session, turns).pairs) or []

    def has_turn(self, turn_id: str) -> bool:
        """Whether this user has a stored turn with that id."""
        return bool(self._read(lambda: self._memory.turns(self.user, [turn_id])))

    def wishes(self, facts: Sequence[Fact], reader: TextReader) -> Wishes:
        """From settings, facts about support, and turns that made a wish, which are kept by id so forgetting works."""

        def turns() -> list[Turn]:
            return self._memory.turns(self.user, json.loads(self._memory.get_state(self.user, _WISHES_KEY) or "[]"))

        told = [(fact.valid_from, fact.text, "") for fact in facts if fact.kind is Kind.SUPPORT]
        told += [(turn.time, turn.text, turn.id) for turn in self._read(turns) or ()]
        wishes, chosen = Wishes(), self.preferences.wishes()
        for _, text, turn_id in sorted([*told, (self.preferences.wished_at, "", "")], key=lambda each: each[0]):
            wishes = wishes.told(text, reader, turn_id) if text else reduce(Wishes.adding, chosen, wishes)
        return wishes

    def keep_wishes(self, wishes: Wishes) -> None:
        """Store the ids of the turns whose wishes still hold."""
        ids = json.dumps([wish.turn_id for wish in wishes.held if wish.turn_id]).encode()
        self._write(lambda: self._memory.set_state(self.user, _WISHES_KEY, ids))

    def note_met(self) -> None:
        """Keep that they have heard the AI notice."""
        if not self.has_met:
            # At a kiosk, or with memory off, the next visit may be someone else's.
            self.has_met = self.remembers
            self._write(lambda: self._memory.set_state(self.user, _MET_KEY, b"yes"))

    def open_stressor(self, session: str) -> Fact | None:
        return self._read(lambda: self._memory.open_stressor(self.user, session=session))

    def open_suggestion(self) -> Outcome | None:
        """The latest suggestion whose outcome may still be asked about."""
        return self._read(lambda: self._memory.outcomes.to_ask_about(self.user))

    def lessons(self, trouble: str, *, unread: bool) -> Lessons:
        return self._read(lambda: self._memory.outcomes.lessons(self.user, trouble, unread=unread)) or Lessons()

    def note_reply(self, reply_id: str, approach: Approach | None) -> None:
        self._write(lambda: self._memory.outcomes.note_reply(self.user, reply_id, approach))

    def note_relief(self, reply_id: str, relief: float) -> None:
        self._write(lambda: self._memory.outcomes.note_relief(self.user, reply_id, relief))

    def note_asked(self) -> None:
        self._write(lambda: self._memory.outcomes.note_asked(self.user))

    def alpha(self, turn: Perception) -> float:
        """The α of Eq. 1 for this turn."""
        return self._memory.alpha_for(turn.intent, turn.transcript)

    def search(self, turn: Perception, shown: Collection[str], before: str = "") -> list[Recalled]:
        """The best memories, whether or not they bear on the turn. It is read after any words `before` it."""
        alpha, most = self.alpha(turn), self._settings.policy.memories
        query = " ".join([*before.split()[-MAX_QUOTED_WORDS:], turn.transcript])

        def search() -> list[Recalled]:
            skipped = list(shown)
            for _ in range(SEARCHES):
                found = self._memory.recall(self.user, query, alpha=alpha, k=most, exclude_turns=skipped, **turn.cues)
                if not (echoes := [each for each in found if _asks_the_same(each, turn.transcript)]):
                    break
                skipped += [source for each in echoes for source in each.sources]
            return [self._with_passage(each, query) for each in found if each not in echoes]

        return (self._read(search) if most else None) or []

    @property
    def judge(self) -> Judge:
        return self._memory.judge

    def find_forgettable(self, topic: str, request: str) -> Forgetting | None:
        """None if the store cannot be asked. What was stored before memory was turned off can still be forgotten."""
        return self._find(lambda: self._memory.find_forgettable(self.user, topic, request=request))

    def find_answer(self, last: TurnResult) -> Forgetting | None:
        """As `find_forgettable`, for the memory that the last reply answered from, and that reply."""
        exchange = f"{last.perception.transcript} {last.reply}"
        vectors = self._memory.embedder.embed([exchange, *(each.passage or each.text for each in last.memories)])
        used = last.memories[int((vectors[1:] @ vectors[0]).argmax())]
        return self._find(lambda: self._memory.find_forgettable_ids(self.user, [used.id, self.reply_id or ""]))

    def forget(self, forgetting: Forgetting) -> None:
        """Queue the deletion behind the writes that are waiting."""
        self.names = [name for name in self.names if not forgetting.mentions(name)]
        self.recorder.submit(lambda: self._deletions.own(lambda: self._memory.forget_topic(self.user, forgetting)))
        self.recorder.submit(self._extraction.drop_cache)

    def begin(self, turn: Perception, session: str, time: datetime, turn_id: str) -> Turn:
        """Put the person's words on disk, to be stored even if this process never gets to. They replace a draft's."""
        begun, journal = self._begun, self._memory.journal
        if begun and begun.id == turn_id:
            return begun
        feeling = Feeling(turn.emotion.label, turn.emotion.unified)
        self._begun = Turn(turn_id, session, "user", turn.transcript, time, feeling)
        if journal and self.remembers:
            journal.keep(self.user, self._begun, self._deletions.epoch)
        if journal and begun:
            journal.drop(self.user, begun.id)
        return self._begun

    def store(self, result: TurnResult, time: datetime) -> str:
        """Queue both sides of a turn, and give the id of the person's. The ids make a retried write safe."""
        memory, user, session = self._memory, self.user, result.session
        turn, self._begun = self.begin(result.perception, session, time, result.id), None
        said, words, feeling = turn.id, turn.text, turn.feeling
        self._write(
            lambda: memory.add_turn(user, id=said, session=session, role="user", text=words, feeling=feeling, time=time)
        )
        if (journal := memory.journal) and self.remembers:
            self.recorder.submit(lambda: journal.drop(user, said))
        self.store_reply(result, time)
        self._write(self._learn_names)
        if not self.remembers:
            self.names = [*spelled_words(words), *self.names][:MOST_NAMES]
        if self._extracts:
            self._write(lambda: self._extraction.add(user, [said]))
        self._turn_ids.append(said)
        return said

    def store_reply(self, result: TurnResult, time: datetime) -> None:
        """Queue Heartsay's side of a turn, if it said anything."""
        memory, user, session = self._memory, self.user, result.session
        self.reply_id = None
        if result.reply and not result.error and self.remembers:
            self.reply_id = answered = new_turn_id()
            reply, cut, reasons = result.reply, result.interrupted, reasons_for(result)
            self._write_derived(
                lambda: memory.add_turn(
                    user,
                    id=answered,
                    session=session,
                    role="assistant",
                    text=reply,
                    time=time,
                    interrupted=cut,
                    reasons=reasons,
                )
            )

    def write(self, write: Callable[[], object]) -> None:
        """Queue another stage's write behind the turn's own, if memory is on."""
        self._write(write)

    def note_followed_up(self, stressor: Fact) -> None:
        """Record that the person has been asked about this stressor."""
        self._write(lambda: self._memory.mark_followed_up(self.user, stressor.id))

    def note_crisis(self, session: str | None) -> None:
        """Keep the conversation that held a crisis, or with None, that it has been asked about."""
        if session != self.crisis_session:
            self.crisis_session = session
            self._write(lambda: self._memory.set_state(self.user, _CRISIS_KEY, session.encode() if session else None))

    def held(self, now: datetime) -> StoredConcern | None:
        """The person's latest concern, on whichever connection it was raised."""
        stored = None
        if self._settings.consent.memory and not self.recorder.failing:
            with suppress(StoreError):  # recall reports it
                stored = StoredConcern.from_bytes(self._memory.get_state(self.user, _CONCERN_KEY))
        self._has_stored_concern = stored is not None
        copies = [each for each in (self._concerns.get(self.user, now), stored) if each and each.at(now)]
        return max(copies, key=lambda each: each.time, default=None)

    def hold(self, held: StoredConcern | None) -> None:
        """Keep the concern in this process and, if memory is on, in the store. None ends the stored one."""
        if held:
            self._concerns.keep(self.user, held)
        if held and self.remembers:
            self._write(lambda: self._memory.set_state(self.user, _CONCERN_KEY, held.to_bytes()))
        elif self._has_stored_concern and not (held and held.concern.level is Risk.CRISIS):
            self._has_stored_concern = False
            self.recorder.submit(lambda: self._memory.set_state(self.user, _CONCERN_KEY, None))

    def keep_baseline(self, baseline: bytes) -> None:
        """Keep how their voice usually sounds, unless consent is withdrawn before the write."""
        self.voice_baseline = baseline

        def keep() -> None:
            if read_consent(self._memory, self.user).voice_emotion:
                self._memory.set_state(self.user, BASELINE_KEY, baseline)

        self._write_derived(keep)

    def keep_manner(self, manner: bytes | None) -> None:
        """Store how the person wants the voice to speak. None clears it."""
        self.manner = manner
        self._write(lambda: self._memory.set_state(self.user, MANNER_KEY, manner))

    def resume_extraction(self) -> None:
        """The turn is over: let extraction have the cores."""
        if self._extracts:
            self._extraction.add(self.user)
        self._extraction.resume(self)

    def pause_extraction(self, *, wait: bool = False) -> None:
        """A turn is coming: extraction gives way."""
        self._extraction.pause(self, self.user, wait=wait)

    def finish_extraction(self) -> None:
        """Give extraction its bounded time for the turns of this conversation that are stored."""
        own, self._turn_ids = self._turn_ids, []
        seconds = self._settings.extraction.exit_seconds
        if waits := bool(own and seconds and self._extracts):
            self._extraction.add(self.user, own)
        self._extraction.resume(self)
        if waits and not self._extraction.wait_for(self.user, seconds):
            logger.info("Some turns are not yet read for facts: `heartsay memory extract` finishes that.")

    def close(self) -> None:
        """Finish writing, and then extraction."""
        try:
            self.recorder.close()
        finally:
            self.finish_extraction()
            if not self._shares_extraction:
                self._extraction.close()

    @property
    def _extracts(self) -> bool:
        return self.remembers and self._settings.extraction.enabled and not self.llm_failed

    def _with_passage(self, memory: Recalled, text: str) -> Recalled:
        """Of a memory too long to quote, the prompt gets the part nearest in meaning to the turn."""
        if memory.passage or len(memory.text.split()) <= MAX_QUOTED_WORDS:
            return memory
        parts = passages(memory.text, max_words=SENTENCE_WORDS)[:MOST_PASSAGES] or [memory.text]
        vectors = self._memory.embedder.embed([text, *parts])
        return replace(memory, passage=parts[int((vectors[1:] @ vectors[0]).argmax())])

    def _learn_names(self) -> None:
        self.names = self._known_names()

    def _known_names(self) -> list[str]:
        """The words that they have lately spelled out, and the names that memory holds."""
        spelled = [word for turn in self.latest_turns() for word in spelled_words(turn.text)]
        return list(dict.fromkeys([*spelled, *self._memory.known_names(self.user, MOST_NAMES)]))[:MOST_NAMES]

    def _write(self, write: Callable[[], object]) -> None:
        def if_allowed() -> None:
            # Memory may have been turned off since the turn began.
            if read_consent(self._memory, self.user).memory:
                write()
                self._deletions.written()

        if self.remembers:
            self.recorder.submit(if_allowed)

    def _write_derived(self, write: Callable[[], object]) -> None:
        """For what was made from memory, which a deletion during the turn must not leave behind."""
        unchanged = self._deletions.since_now()
        self._write(lambda: unchanged() and write())

    def _find(self, find: Callable[[], Forgetting]) -> Forgetting | None:
        self.recorder.wait(CATCH_UP_SECONDS)
        try:
            return find()
        except StoreError as error:
            logger.warning("%s Nothing can be forgotten until then.", error)
            return None

    def _read(self, read: Callable[[], T]) -> T | None:
        # While writes are failing, a read would only wait for the same time-out.
        if not self.remembers or self.recorder.failing:
            return None
        try:
            return read()
        except StoreError as error:
            logger.warning("%s The conversation goes on without memories.", error)
            return None

"""One reply as audio: synthesised a clause at a time on the call's worker thread, and played as it arrives."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np
from livekit import rtc

from heartsay.dialogue import APOLOGY, Clause, Plan, Reply, Timing, Tone
from heartsay.llm import Cancel
from heartsay.perception import Reading
from heartsay.voice.events import Doubt, ReplyClause
from heartsay.voice.frames import to_frames
from heartsay.voice.heads import Change
from heartsay.voice.timing import COUNTED_WORD, timing
from heartsay.voice.turn_detection import Utterance
from heartsay_audio import Samples
from heartsay_audio.delivery import Delivery

Tts = Callable[[str, Delivery, Collection[Change]], Samples]

_DELIVERY = {
    Tone.WARM: Delivery(),
    Tone.BRIGHT: Delivery(pace=1.05, pauses=0.85, volume=1.1),
    Tone.STEADY: Delivery(pace=0.95, pauses=1.3, volume=0.9),
    Tone.GENTLE: Delivery(pace=0.9, pauses=1.5, volume=0.8),
}
# The most that the person's voice moves the pace, either way: one step between the tones above.
_AROUSAL_PACE = 0.05
_WORD_SECONDS = 0.3


def delivery_for(tone: Tone, voice: Reading | None) -> Delivery:
    """How to speak in this tone: slower to a subdued voice, and brisker to an excited one, unless it needs calming.

    A neutral voice changes nothing, and neither does typed text, for which `voice` is None.
    """
    usual = _DELIVERY[tone]
    if voice is None:
        return usual
    energy = (2 * voice.arousal - 1) * (1 - voice.scores.get("neutral", 0.0))
    if tone in (Tone.STEADY, Tone.GENTLE):
        energy = min(energy, 0.0)
    return replace(usual, pace=usual.pace * (1 + _AROUSAL_PACE * energy))


@dataclass
class _Piece:
    clause: Clause
    audio: Samples
    seconds: float
    written_at: float
    voiced_at: float
    handed_at: float = 0.0
    """When it went to the output."""


class SpokenReply:
    """The audio of a reply to `utterance`, or with None, of words that answer nothing, such as a greeting.

    `tts` gives audio at `rate`. The worker thread calls `set_plan` and `synthesise`. The rest is for the event loop.
    """

    def __init__(self, utterance: Utterance | None, tts: Tts, rate: int) -> None:
        self.utterance, self._tts, self._rate = utterance, tts, rate
        self.cancel = Cancel()
        """Set it to stop the LLM and the TTS."""
        self.planned = asyncio.Event()
        """Set once there is a plan, or once it is known that there will be none."""
        self.plan: Plan | None = None
        self.clauses: Reply | None = None
        self.unfinished = False
        """Whether the words that it answers sound as if more were coming. It is known by the time of `planned`."""
        self.changes: frozenset[Change] = frozenset()
        """What its turn asks of Heartsay's manner. It is spoken that way, and the change is kept with the turn."""
        self.doubt: Doubt | None = None
        """Set if it asks the person to repeat their turn, which is then dropped."""
        self.failed = False
        self.cut = False
        """Once it has ended, whether it was stopped."""
        self.started_at: float | None = None
        """When its first sample was played."""
        self.played_seconds = 0.0
        self._pieces: list[_Piece] = []
        self._planned_at = 0.0
        self._loop = asyncio.get_running_loop()
        self._more = asyncio.Event()
        self._complete = self._whole = False

    def set_plan(self, plan: Plan, clauses: Reply) -> None:
        """Keep what the turn will be committed with, and set `planned`."""
        self.plan, self.clauses, self._planned_at = plan, clauses, time.time()
        self._loop.call_soon_threadsafe(self.planned.set)

    def drop_turn(self, doubt: Doubt) -> None:
        """In place of `set_plan`, for speech that was not understood."""
        self.utterance, self.doubt = None, doubt
        self._loop.call_soon_threadsafe(self.planned.set)

    def synthesise(self, clauses: Iterable[Clause], delivery: Delivery) -> None:
        """Add the audio of each clause as it comes, until they end or the reply is cancelled."""
        for clause in clauses:
            if self.cancel.is_set():
                return
            written_at, audio = time.time(), self._tts(clause.speech, delivery, self.changes)
            # An exercise keeps its pace when it is only read.
            reading = 0 if len(audio) or not clause.pause else len(clause.text.split()) * _WORD_SECONDS
            audio = np.pad(audio, (0, int((clause.pause + reading) * self._rate)))
            if not self.cancel.is_set():
                piece = _Piece(clause, audio, len(audio) / self._rate, written_at, time.time())
                self._loop.call_soon_threadsafe(self._arrive, piece)

    def end(self, apology: Samples | None = None) -> None:
        """Say that no more audio will come. After a failure, give the `apology` that is to be played last."""
        if apology is not None:
            self.cancel.set()
            self.failed = True
            self._arrive(_Piece(Clause(APOLOGY), apology, len(apology) / self._rate, 0, 0))
        self._complete, self._whole = True, not self.cancel.is_set()
        self.planned.set()
        self._more.set()

    @property
    def text(self) -> str:
        """The words that have been synthesised so far."""
        return " ".join(piece.clause.text for piece in self._pieces)

    async def captions(self) -> AsyncIterator[str]:
        """Yield each clause's text once its audio is ready, until `end`."""
        async for piece in self._each():
            yield piece.clause.text + " "

    async def frames(self, on_clause: Callable[[ReplyClause], None]) -> AsyncIterator[rtc.AudioFrame]:
        """Yield the audio until `end`. `on_clause` gets each clause just before its first frame."""
        async for piece in self._each():
            piece.handed_at = time.time()
            clause = piece.clause
            on_clause(ReplyClause(clause.text, clause.help, piece.seconds if clause.pause else None, clause.cue))
            for frame in to_frames(piece.audio, self._rate):
                yield frame

    def heard(self) -> str:
        """The words within `played_seconds`. Inside a clause, time is shared out by letters."""
        words: list[str] = []
        left = self.played_seconds
        for piece in self._pieces:
            if left <= 0 or not piece.seconds:
                break
            text = piece.clause.text
            speaking = max(1, len(piece.audio.nonzero()[0])) / self._rate
            reached = int(len(text) * left / speaking)
            words += text.split() if reached >= len(text) else text[: reached + 1].split(" ")[:-1]
            left -= piece.seconds
        return " ".join(words)

    def read(self) -> str | None:
        """As `heard`, for a person who reads the reply and does not listen. None if they were shown all of it."""
        shown = [piece for piece in self._pieces if piece.handed_at]
        if any(piece.clause.pause for piece in shown):  # an exercise is followed, and not read ahead
            return self.heard()
        return None if self._whole and len(shown) == len(self._pieces) else " ".join(each.clause.text for each in shown)

    def timing(self) -> Timing:
        """The wait for this reply. It is empty if the turn was typed, or nothing was played."""
        if self.started_at is None or not self.utterance or self.utterance.typed:
            return Timing()
        finished = {**self.utterance.finished, "plan": self._planned_at}
        start, words, counted = self.started_at, 0, None
        for piece in self._pieces:
            start = max(start, piece.handed_at)
            if piece.clause.from_llm and words < COUNTED_WORD:
                words, counted = words + len(piece.clause.text.split()), start
                finished |= {"llm": piece.written_at, "tts": piece.voiced_at}
            start += piece.seconds
        return timing(self.utterance.ended_at, self.started_at, counted, finished)

    def _arrive(self, piece: _Piece) -> None:
        if not self._complete:
            self._pieces.append(piece)
            self._more.set()

    async def _each(self) -> AsyncIterator[_Piece]:
        given = 0
        while given < len(self._pieces) or not self._complete:
            if given < len(self._pieces):
                given += 1
                yield self._pieces[given - 1]
            else:
                self._more.clear()
                await self._more.wait()

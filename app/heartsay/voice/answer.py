"""One spoken reply: drafted on a worker thread while the person may yet go on, then played."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

import numpy as np
from livekit import rtc

from heartsay.dialogue import APOLOGY, Clause, Conversation, Plan, Reply, Timing, Tone, written
from heartsay.llm import Cancel
from heartsay.perception import Reading
from heartsay.voice.frames import to_frames
from heartsay.voice.listener import Utterance
from heartsay.voice.timing import COUNTED_WORD, timing
from heartsay_audio import Samples
from heartsay_audio.tts import Delivery

DELIVERY = {
    Tone.WARM: Delivery(),
    Tone.BRIGHT: Delivery(pace=1.05, pauses=0.85),
    Tone.STEADY: Delivery(pace=0.95, pauses=1.3),
    Tone.GENTLE: Delivery(pace=0.9, pauses=1.5),
}

Speak = Callable[[str, Delivery], Samples]


@dataclass
class Piece:
    clause: Clause
    audio: Samples
    seconds: float
    written_at: float
    voiced_at: float
    handed_at: float = 0.0
    """When it went to the output."""


class Answer:
    def __init__(self, utterance: Utterance | None, rate: int) -> None:
        self.utterance = utterance
        """None for words that answer nothing, such as a greeting."""
        self.failed = False
        self._stop = Cancel()
        self.planned = asyncio.Event()
        self.plan: Plan | None = None
        self.reply: Reply | None = None
        self.pieces: list[Piece] = []
        self.started_at: float | None = None
        self.played_seconds = 0.0
        self._rate = rate
        self._planned_at = 0.0
        self._loop = asyncio.get_running_loop()
        self._more = asyncio.Event()
        self._complete = False

    def draft(self, conversation: Conversation, tone: Callable[[], Reading] | None, speak: Speak) -> None:
        """Plan, write and synthesise by turns, so that the models never compete for cores. It changes nothing."""
        if self._stop.is_set() or not self.utterance:
            return
        self.plan = conversation.plan(self.utterance.text, tone() if tone else None)
        self.reply = conversation.reply(self.plan, self._stop)
        self._planned_at = time.time()
        self._loop.call_soon_threadsafe(self.planned.set)
        for clause in self.reply:
            if self._stop.is_set():
                return
            self._add(clause, speak, DELIVERY[self.plan.policy.tone])

    def recite(self, text: str, speak: Speak) -> None:
        """Synthesise a written line in place of a draft, a sentence at a time."""
        for sentence in written(text):
            if not self._stop.is_set():
                self._add(sentence, speak, Delivery())

    @property
    def cancelled(self) -> bool:
        return self._stop.is_set()

    def cancel(self) -> None:
        self._stop.set()

    def end(self, apology: Samples | None = None) -> None:
        """No more pieces will come. After a failure, the last is an apology that was synthesised beforehand."""
        if apology is not None:
            self.cancel()
            self.failed = True
            self._arrive(Piece(Clause(APOLOGY), apology, len(apology) / self._rate, 0, 0))
        self._complete = True
        self.planned.set()
        self._more.set()

    @property
    def text(self) -> str:
        return " ".join(piece.clause.text for piece in self.pieces)

    async def captions(self) -> AsyncIterator[str]:
        async for piece in self._each():
            yield piece.clause.text + " "

    async def frames(self, on_clause: Callable[[Clause], None]) -> AsyncIterator[rtc.AudioFrame]:
        async for piece in self._each():
            piece.handed_at = time.time()
            on_clause(piece.clause)
            for frame in to_frames(piece.audio, self._rate):
                yield frame

    def heard(self) -> str:
        """The words that were played before a cut. Within a piece, time is shared out by letters."""
        words: list[str] = []
        left = self.played_seconds
        for piece in self.pieces:
            if left <= 0 or not piece.seconds:
                break
            text = piece.clause.text
            speaking = max(1, len(piece.audio.nonzero()[0])) / self._rate
            reached = int(len(text) * left / speaking)
            words += text.split() if reached >= len(text) else text[: reached + 1].split(" ")[:-1]
            left -= piece.seconds
        return " ".join(words)

    def timing(self) -> Timing:
        if self.started_at is None or not self.utterance or self.utterance.typed:
            return Timing()
        finished = {**self.utterance.finished, "plan": self._planned_at}
        start, words, counted = self.started_at, 0, None
        for piece in self.pieces:
            start = max(start, piece.handed_at)
            if piece.clause.from_llm and words < COUNTED_WORD:
                words, counted = words + len(piece.clause.text.split()), start
                finished |= {"llm": piece.written_at, "tts": piece.voiced_at}
            start += piece.seconds
        return timing(self.utterance.ended_at, self.started_at, counted, finished)

    def _add(self, clause: Clause, speak: Speak, delivery: Delivery) -> None:
        written_at, audio = time.time(), speak(clause.speech, delivery)
        audio = np.pad(audio, (0, int(clause.pause * self._rate)))
        if not self._stop.is_set():
            piece = Piece(clause, audio, len(audio) / self._rate, written_at, time.time())
            self._loop.call_soon_threadsafe(self._arrive, piece)

    def _arrive(self, piece: Piece) -> None:
        if not self._complete:
            self.pieces.append(piece)
            self._more.set()

    async def _each(self) -> AsyncIterator[Piece]:
        given = 0
        while given < len(self.pieces) or not self._complete:
            if given < len(self.pieces):
                given += 1
                yield self.pieces[given - 1]
            else:
                self._more.clear()
                await self._more.wait()

"""Turn detection: where, in one stream of audio, the person starts, pauses and stops.

Words are transcribed while they are spoken, and again at each short pause, so that a reply can be under way before the
turn is known to be over. All waiting is counted in samples.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import numpy as np

from heartsay.voice.analyzer import MAX_SEGMENT, SpeechAnalyzer, SpeechSegment, words_of
from heartsay.voice.events import Button
from heartsay.voice.worker import Worker
from heartsay_audio import RATE, Samples
from heartsay_audio.vad import LEAD_IN, MIN_SPEECH, TAIL, WINDOW, last_sound, quietest_point

logger = logging.getLogger(__name__)

# Unfinished speech is transcribed this often. More often would leave no core free when it ends.
PARTIAL_EVERY = int(0.7 * RATE)
# Syllables peak within 10 dB of the loudest, and the last of a sentence mostly does not.
FADING = 0.3
# Speech this long is closed at its next pause, which bounds the work left at the end of a turn.
SETTLED_SEGMENT = 5 * RATE
# A single window of speech inside a pause is a breath or a click.
RESUMED = 2 * WINDOW
# After this much speech, a pause is believed as soon as the sound itself has stopped for this long. With less
# speech, half of "uh-huh" would pass for a word.
SURE_SPEECH = int(0.7 * RATE)
SURE_QUIET = int(0.04 * RATE)
# Whisper is given no more of a pause than this, however long a button holds the turn open.
LONGEST_GAP = 64 * WINDOW


@dataclass(frozen=True)
class Utterance:
    """All that the person has said in a turn, up to a pause."""

    segments: tuple[SpeechSegment, ...]
    ended_at: float
    """When its last sample arrived, on the clock given to `TurnDetector.push`."""
    lost: bool = False
    """Whether some of it could not be transcribed."""
    typed: str = ""
    """The words, if they were not spoken."""
    finished: Mapping[str, float] = field(default_factory=dict)
    """When its pause was noticed, and when its words were known."""
    id: str | None = None
    """What its client has named it, which it is then stored under."""

    @property
    def text(self) -> str:
        """The words, whether typed or spoken."""
        return self.typed or words_of(self.segments)


class TurnEvents(Protocol):
    """What a `TurnDetector` reports, on the event loop. `Call` implements it."""

    def on_speech_started(self) -> None:
        """A turn has opened, though the sound may yet prove to be a noise."""

    def on_speech(self, seconds: float) -> None:
        """Called for each window of speech, with how much the turn has had."""

    async def on_partial_transcript(self, text: str) -> None:
        """All of the turn's words so far. It is cancelled at a pause."""

    async def on_pause(self, utterance: Utterance) -> float:
        """Give the seconds of silence after which the turn is over. It is cancelled if the speech resumes."""

    def on_speech_resumed(self) -> None:
        """The pause was not the end of the turn."""

    def on_turn_ended(self) -> None:
        """The pause has lasted as long as `on_pause` asked."""

    def known_names(self) -> Sequence[str]:
        """Give names that the person may say."""


class TurnDetector:
    """Runs the VAD on the audio that is pushed in, runs the STT on `worker`, and tells `events` what they find."""

    def __init__(self, analyzer: SpeechAnalyzer, events: TurnEvents, worker: Worker) -> None:
        self._analyzer, self._events, self._worker = analyzer, events, worker
        self._vad = analyzer.vad.stream()
        self._unjudged = np.zeros(0, dtype=np.float32)
        self._recent: deque[Samples] = deque(maxlen=(LEAD_IN + MIN_SPEECH) // WINDOW)
        self._run = 0
        self.button: Button = "hands_free"
        """While it is pressed no pause ends the turn, and once it is released any pause does."""
        self._partial: asyncio.Task[None] | None = None
        self._pause: asyncio.Task[float] | None = None
        self._begin_again()

    def _begin_again(self) -> None:
        self.active = False
        """Whether a turn is open."""
        self._closed: list[asyncio.Future[SpeechSegment]] = []
        self._open: list[Samples] = []
        self._tail: asyncio.Future[SpeechSegment] | None = None
        self._speech = self._silence = self._since_partial = 0

    def push(self, audio: Samples, now: float) -> None:
        """Take the next samples, the last of which arrived at `now`."""
        self._unjudged = np.concatenate([self._unjudged, audio])
        while len(self._unjudged) >= WINDOW:
            window, self._unjudged = self._unjudged[:WINDOW], self._unjudged[WINDOW:]
            self._step(window, now - len(self._unjudged) / RATE)

    async def abandon(self) -> None:
        """Drop the open turn, if there is one."""
        tasks = [task for task in (self._partial, self._pause) if task]
        self._partial = self._pause = None
        self._run = 0
        self._recent.clear()
        self._begin_again()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _step(self, window: Samples, now: float) -> None:
        self._run = self._run + WINDOW if self._vad.is_speech(window) else 0
        self._recent.append(window)
        if not self.active:
            if self._run >= MIN_SPEECH:
                self.active, self._open, self._speech = True, list(self._recent), self._run
                self._events.on_speech_started()
            return
        self._open.append(window)
        if self._run >= (RESUMED if self._pause else WINDOW):
            self._during_speech()
        else:
            self._during_silence(now)

    def _during_speech(self) -> None:
        if self._pause and self._tail:
            self._pause.cancel()
            if len(self._open) * WINDOW - min(self._silence, LONGEST_GAP) >= SETTLED_SEGMENT:
                self._closed.append(self._tail)
                self._open = self._open[-min(LEAD_IN, self._silence) // WINDOW - RESUMED // WINDOW + 1 :]
            self._pause = self._tail = None
            self._events.on_speech_resumed()
        self._silence = 0
        self._speech += WINDOW
        self._since_partial += WINDOW
        self._events.on_speech(self._speech / RATE)
        if len(self._open) * WINDOW >= MAX_SEGMENT:
            cut = quietest_point(np.concatenate(self._open)) // WINDOW
            self._closed.append(self._analyze(np.concatenate(self._open[:cut])))
            del self._open[:cut]
        elif self._since_partial >= PARTIAL_EVERY and (not self._partial or self._partial.done()):
            audio = np.concatenate(self._open)
            # Speech that is dying away may be ending, and its last reading must not wait behind this one.
            if np.abs(self._open[-1]).max() >= FADING * np.abs(audio).max() or self._since_partial >= 2 * PARTIAL_EVERY:
                self._since_partial = 0
                self._partial = asyncio.create_task(self._transcribe_so_far(list(self._closed), audio))

    def _during_silence(self, now: float) -> None:
        self._silence += WINDOW
        if self._silence > LONGEST_GAP:
            del self._open[-LONGEST_GAP // WINDOW // 2]
        if not self._pause:
            if self._silence >= TAIL or self._has_gone_quiet():
                if self._partial:
                    self._partial.cancel()
                audio = np.concatenate(self._open)
                after = len(audio) - last_sound(audio[: len(audio) - self._silence])
                self._tail, self._since_partial = self._analyze(audio), 0
                self._pause = asyncio.create_task(self._consider([*self._closed, self._tail], now - after / RATE))
        elif self._pause.done() and not self._run and self._has_ended(self._pause.result()):
            self._pause = None
            self._begin_again()
            self._events.on_turn_ended()

    def _has_ended(self, pause_needed: float) -> bool:
        return self._silence >= pause_needed * RATE if self.button == "hands_free" else self.button == "release"

    def _has_gone_quiet(self) -> bool:
        """The VAD lets go of a last consonant early, so its word alone is not enough."""
        if self._speech < SURE_SPEECH:
            return False
        audio = np.concatenate(self._open)
        return len(audio) - last_sound(audio) >= SURE_QUIET

    def _analyze(self, audio: Samples) -> asyncio.Future[SpeechSegment]:
        return self._worker.run(partial(self._analyzer.analyze, audio, self._events.known_names()))

    async def _consider(self, segments: list[asyncio.Future[SpeechSegment]], ended_at: float) -> float:
        noticed = time.time()
        heard = await _gathered(segments)
        lost, finished = any(segment.exception() for segment in segments), {"pause": noticed, "asr": time.time()}
        return await self._events.on_pause(Utterance(heard, ended_at, lost, finished=finished))

    async def _transcribe_so_far(self, closed: list[asyncio.Future[SpeechSegment]], audio: Samples) -> None:
        try:
            latest = await self._worker.run(partial(self._analyzer.transcribe, audio))
        except Exception:
            return  # the same audio is read again at the pause, which reports any failure
        await self._events.on_partial_transcript(f"{words_of(await _gathered(closed))} {latest}".strip())


async def _gathered(segments: list[asyncio.Future[SpeechSegment]]) -> tuple[SpeechSegment, ...]:
    # `wait` leaves the segments running if this is cancelled, since a later pause needs them too.
    if segments:
        await asyncio.wait(segments)
    for error in filter(None, (segment.exception() for segment in segments)):
        logger.error("Speech could not be transcribed (%s): run `heartsay doctor`.", error)
    return tuple(segment.result() for segment in segments if not segment.exception() and segment.result().text)

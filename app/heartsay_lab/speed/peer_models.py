"""What every peer pipeline is built on: Heartsay's own loaded models, with no emotion, memory or guard.

A peer has the same instructions, reply limit and prefix reuse, and trims its history while idle as
Heartsay does. It knows nothing of the person, and keeps no summary of what it trims.
"""

import asyncio
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate
from threading import Event
from time import time

import numpy as np

from heartsay import heap
from heartsay.dialogue import Exchange, History, reply_tokens
from heartsay.dialogue.background import Background
from heartsay.dialogue.prompt import COMMON
from heartsay.llm import Message, Request
from heartsay.runtime import Runtime
from heartsay.voice import COUNTED_WORD
from heartsay.voice.transports import RECORDING_RATE, PlayedReply
from heartsay_audio import RATE, Samples
from heartsay_audio.files import resample
from heartsay_lab.speed.pipeline import TurnReport
from heartsay_lab.speed.timed_line import ReplyPiece
from heartsay_lab.speed.wer import transcribe


@dataclass(frozen=True)
class ModelRun:
    """One run of Whisper or of Piper."""

    text: str
    began: float
    ended: float
    samples: int = 0


class PeerModels:
    """Whisper, the LLM and Piper for one peer. It notes when each ran, from which a turn's stages follow."""

    def __init__(self, runtime: Runtime) -> None:
        self._whisper, self._speaker = runtime.whisper, runtime.speaker
        self._cache = runtime.llm.chat(common=COMMON)
        self._history = History(Background(datetime.now(UTC).astimezone(runtime.settings.memory.zone)), self._cache)
        self._max_tokens = reply_tokens(runtime.settings.policy.max_words)
        self._worker = ThreadPoolExecutor(1, "peer-llm")
        self._heard: list[ModelRun] = []
        self._sentences: list[ModelRun] = []
        self._asked_at = 0.0
        self.transcribing = 0

    @property
    def heard(self) -> str:
        """The transcript of the current turn so far."""
        return " ".join(job.text for job in self._heard)

    async def warm_up(self) -> None:
        """Run Whisper once, and let the LLM read its instructions."""
        await self.transcribe(np.zeros(RATE, dtype=np.float32))
        await self.settle("", "")

    async def transcribe(self, audio: Samples) -> str:
        """The words in the audio."""
        began = time()
        self.transcribing += 1
        try:
            text = await asyncio.to_thread(transcribe, self._whisper, audio)
        finally:
            self.transcribing -= 1
        self._heard.append(ModelRun(text, began, time()))
        return text

    async def reply(self, said: str) -> AsyncGenerator[str, None]:
        """Stream an answer. Closing the stream stops the LLM."""
        loop, cancel, last = asyncio.get_running_loop(), Event(), Message("user", said)
        request = Request(self._history.fitted(last, self._max_tokens) or [last], self._max_tokens, cancel)
        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        self._asked_at, self._sentences = time(), []

        def generate() -> None:
            try:
                for text in self._cache.stream(request):
                    loop.call_soon_threadsafe(pieces.put_nowait, text)
            finally:
                loop.call_soon_threadsafe(pieces.put_nowait, None)

        generating = loop.run_in_executor(self._worker, generate)
        try:
            while (piece := await pieces.get()) is not None:
                yield piece
            await generating
        finally:
            cancel.set()

    async def speak(self, text: str) -> Samples:
        """The audio of a sentence, at `RECORDING_RATE`."""
        began, sentences = time(), self._sentences
        audio = resample(await asyncio.to_thread(self._speaker.speak, text), self._speaker.rate, RECORDING_RATE)
        # Both frameworks take a sentence without audio for a failure.
        audio = audio if len(audio) else np.zeros(RECORDING_RATE // 100, dtype=np.float32)
        sentences.append(ModelRun(text, began, time(), len(audio)))
        return audio

    async def settle(self, said: str, reply: str) -> None:
        """Move the finished turn into the cached history."""
        if said:
            self._history.add(Exchange(Message("user", said), reply))
        self._heard, self._sentences = [], []
        messages = self._history.messages(Message("user", ""))
        await asyncio.get_running_loop().run_in_executor(self._worker, self._cache.prefill, messages, Event())
        heap.trim()

    async def aclose(self) -> None:
        """Drop the LLM's cache, and end its thread."""
        await asyncio.get_running_loop().run_in_executor(self._worker, self._cache.close)
        self._worker.shutdown()

    def report(self, ended_at: float, played: PlayedReply | None) -> TurnReport:
        """As `Pipeline.report`."""
        sentences = self._sentences
        reply = " ".join(each.text.strip() for each in sentences)
        if not (played and sentences):
            return TurnReport(self.heard, reply)
        words = accumulate(len(each.text.split()) for each in sentences)
        counted = next((at for at, count in enumerate(words) if count >= COUNTED_WORD), len(sentences) - 1)
        at = played.time_of(sum(each.samples for each in sentences[:counted]))
        stages = stages_of(ended_at, self._heard, self._asked_at, sentences[counted], at)
        return TurnReport(self.heard, reply, at, stages, [ReplyPiece(each.text, each.ended) for each in sentences])


def stages_of(
    ended_at: float, heard: list[ModelRun], asked_at: float, sentence: ModelRun, played_at: float
) -> dict[str, int]:
    """The ms of a wait in each stage of Heartsay's own timing. Time in which no model that it needs ran is `wait`."""
    late = [job for job in heard if job.ended > ended_at]
    asr_began = max(ended_at, min((job.began for job in late), default=ended_at))
    asr_ended = max((job.ended for job in late), default=ended_at)
    tts_began = max(asr_ended, sentence.began)
    seconds = {
        "pause": asr_began - ended_at,
        "asr": asr_ended - asr_began,
        "plan": 0,
        "llm": max(0, tts_began - max(asr_ended, asked_at)),
        "tts": max(0, sentence.ended - tts_began),
    }
    stages = {name: round(1000 * spent) for name, spent in seconds.items()}
    return stages | {"wait": max(0, round(1000 * (played_at - ended_at)) - sum(stages.values()))}

# Pipecat is not a dependency, so its classes have no known types.
# mypy: disable-error-code="import-not-found, misc"
"""A peer: Pipecat's usual pipeline.

It keeps Pipecat's defaults, all of which run locally: Silero VAD, the Smart Turn model, and sentence aggregation.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import fields
from typing import Any

from livekit import rtc
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.processors.frame_processor import FrameDirection
from pipecat.services.llm_service import LLMService
from pipecat.services.settings import LLMSettings, STTSettings, TTSSettings
from pipecat.services.stt_service import SegmentedSTTService
from pipecat.services.tts_service import TTSService
from pipecat.transports.base_input import BaseInputTransport
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.utils.time import time_now_iso8601
from pipecat.workers.runner import WorkerRunner

from heartsay.errors import ModelError
from heartsay.runtime import Runtime
from heartsay.voice.frames import to_frame, to_samples
from heartsay.voice.transports import RECORDING_RATE, PlayedReply
from heartsay_audio import RATE
from heartsay_lab.speed.peer_models import PeerModels
from heartsay_lab.speed.pipeline import GIVE_UP_SECONDS, TurnReport
from heartsay_lab.speed.timed_line import TimedLine


def _unset(settings: Any) -> Any:
    """A service must give every setting, if only as None."""
    return settings(**{each.name: None for each in fields(settings) if each.name != "extra"})


def _frame(pcm: bytes, rate: int) -> rtc.AudioFrame:
    return rtc.AudioFrame(pcm, rate, 1, len(pcm) // 2)


def _said(context: Any, role: str) -> str:
    return " ".join(each["content"] for each in context.get_messages() if each["role"] == role)


class _Input(BaseInputTransport):
    def __init__(self) -> None:
        super().__init__(TransportParams(audio_in_enabled=True))

    async def start(self, frame: Any) -> None:
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def listen(self, line: TimedLine) -> None:
        async for block in line.microphone:
            await self.push_audio_frame(frames.InputAudioRawFrame(bytes(block.data), RATE, 1))


class _Output(BaseOutputTransport):
    """Like a telephone network, the line buffers what it is sent, and is told to drop it at an interruption."""

    def __init__(self, line: TimedLine) -> None:
        super().__init__(TransportParams(audio_out_enabled=True))
        self._playout = line.playout
        self.replying = False

    async def start(self, frame: Any) -> None:
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame: Any) -> bool:
        await self._playout.capture_frame(_frame(frame.audio, frame.sample_rate))
        return True

    async def push_frame(self, frame: Any, direction: Any = FrameDirection.DOWNSTREAM) -> None:
        if direction is FrameDirection.DOWNSTREAM:
            if isinstance(frame, frames.LLMFullResponseEndFrame | frames.InterruptionFrame):
                self._playout.flush()
                self.replying = False
            if isinstance(frame, frames.InterruptionFrame):
                self._playout.clear_buffer()
        await super().push_frame(frame, direction)


class _Stt(SegmentedSTTService):
    wants_wav_segments = False

    def __init__(self, models: PeerModels) -> None:
        super().__init__(settings=_unset(STTSettings))
        self._models = models

    async def run_stt(self, audio: bytes) -> AsyncIterator[Any]:
        if text := await self._models.transcribe(to_samples(_frame(audio, RATE))):
            yield frames.TranscriptionFrame(text, "", time_now_iso8601())


class _Llm(LLMService):
    def __init__(self, models: PeerModels, output: _Output) -> None:
        super().__init__(settings=_unset(LLMSettings))
        self._models, self._output = models, output

    async def process_frame(self, frame: Any, direction: Any) -> None:
        await super().process_frame(frame, direction)
        if not isinstance(frame, frames.LLMContextFrame):
            await self.push_frame(frame, direction)
            return
        self._output.replying = True
        await self.push_frame(frames.LLMFullResponseStartFrame())
        async with aclosing(self._models.reply(_said(frame.context, "user"))) as pieces:
            async for text in pieces:
                await self.push_frame(frames.LLMTextFrame(text))
        await self.push_frame(frames.LLMFullResponseEndFrame())


class _Tts(TTSService):
    def __init__(self, models: PeerModels) -> None:
        super().__init__(push_start_frame=True, push_stop_frames=True, settings=_unset(TTSSettings))
        self._models = models

    async def run_tts(self, text: str, context_id: str) -> AsyncIterator[Any]:
        pcm = bytes(to_frame(await self._models.speak(text), RECORDING_RATE).data)
        yield frames.TTSAudioRawFrame(pcm, RECORDING_RATE, 1, context_id=context_id)


class PipecatPipeline:
    """Pipecat, as a `Pipeline`. Connecting raises `ModelError` if it does not start."""

    name = "pipecat"

    def __init__(self, runtime: Runtime) -> None:
        self.line, self._models, self._context = TimedLine(), PeerModels(runtime), LLMContext()
        self._input, self._output = _Input(), _Output(self.line)
        listening = LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer())
        user, assistant = LLMContextAggregatorPair(self._context, user_params=listening)
        stt, llm, tts = _Stt(self._models), _Llm(self._models, self._output), _Tts(self._models)
        self._worker = PipelineWorker(
            Pipeline([self._input, stt, user, llm, tts, self._output, assistant]),
            params=PipelineParams(audio_in_sample_rate=RATE, audio_out_sample_rate=RECORDING_RATE),
            idle_timeout_secs=None,
        )
        self._started, self._users_turn = asyncio.Event(), False
        self._worker.add_event_handler("on_pipeline_started", lambda *_: self._started.set())
        user.add_event_handler("on_user_turn_started", lambda *_: setattr(self, "_users_turn", True))
        user.add_event_handler("on_user_turn_stopped", lambda *_: setattr(self, "_users_turn", False))

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        await self._models.warm_up()
        runner = WorkerRunner(handle_sigint=False)
        await runner.add_workers(self._worker)
        tasks = [asyncio.create_task(runner.run())]
        try:
            try:
                await asyncio.wait_for(self._started.wait(), GIVE_UP_SECONDS)
            except TimeoutError:
                raise ModelError("Pipecat's pipeline did not start: leave it out with --no-pipecat.") from None
            tasks.append(asyncio.create_task(self._input.listen(self.line)))
            async with self.line:
                yield
        finally:
            for listening in tasks[1:]:
                listening.cancel()
            await runner.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._models.aclose()

    def is_idle(self) -> bool:
        busy = self._users_turn or self._models.transcribing or self._output.replying
        return not (busy or self.line.playout.played or self.line.playout.complete)

    async def resume(self) -> None:
        """It has no work of its own to start."""

    async def suspend(self) -> None:
        await self._models.settle(_said(self._context, "user"), _said(self._context, "assistant"))
        self._context.set_messages([])

    def report(self, ended_at: float, played: PlayedReply | None) -> TurnReport:
        return self._models.report(ended_at, played)

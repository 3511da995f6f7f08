"""A peer: a stock `AgentSession`.

It keeps LiveKit's defaults for voice activity, endpointing, pre-emptive generation and sentence streaming.
"""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

from livekit import rtc
from livekit.agents import Agent, AgentSession, APIConnectOptions, LanguageCode, inference, llm, stt, tts, utils
from livekit.agents.types import DEFAULT_API_CONNECT_OPTIONS

from heartsay.runtime import Runtime
from heartsay.voice.frames import to_frame, to_samples
from heartsay.voice.transports import RECORDING_RATE, PlayedReply
from heartsay_audio.files import resample
from heartsay_lab.speed.peer_models import PeerModels
from heartsay_lab.speed.pipeline import TurnReport
from heartsay_lab.speed.timed_line import TimedLine


class _Stt(stt.STT[str]):
    def __init__(self, models: PeerModels) -> None:
        super().__init__(capabilities=stt.STTCapabilities(streaming=False, interim_results=False))
        self._models = models

    async def _recognize_impl(self, buffer: utils.AudioBuffer, **options: Any) -> stt.SpeechEvent:
        frame = rtc.combine_audio_frames(buffer)
        text = await self._models.transcribe(resample(to_samples(frame), frame.sample_rate))
        words = stt.SpeechData(language=LanguageCode("en"), text=text)
        return stt.SpeechEvent(stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives=[words])


class _Llm(llm.LLM[str]):
    def __init__(self, models: PeerModels) -> None:
        super().__init__()
        self.models = models

    def chat(self, *, chat_ctx: llm.ChatContext, **options: Any) -> llm.LLMStream:
        return _LlmStream(self, chat_ctx)


class _LlmStream(llm.LLMStream):
    def __init__(self, model: _Llm, chat_ctx: llm.ChatContext) -> None:
        super().__init__(model, chat_ctx=chat_ctx, tools=[], conn_options=DEFAULT_API_CONNECT_OPTIONS)
        self._models = model.models

    async def _run(self) -> None:
        async with aclosing(self._models.reply(_said(self._chat_ctx, "user"))) as pieces:
            async for text in pieces:
                self._event_ch.send_nowait(llm.ChatChunk(id="stock", delta=llm.ChoiceDelta(content=text)))


def _said(chat_ctx: llm.ChatContext, role: str) -> str:
    return " ".join(each.text_content or "" for each in chat_ctx.messages() if each.role == role)


class _Tts(tts.TTS[str]):
    def __init__(self, models: PeerModels) -> None:
        super().__init__(capabilities=tts.TTSCapabilities(streaming=False), sample_rate=RECORDING_RATE, num_channels=1)
        self.models = models

    def synthesize(self, text: str, *, conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS) -> "_Sentence":
        return _Sentence(self, text, conn_options)


class _Sentence(tts.ChunkedStream):
    def __init__(self, voice: _Tts, text: str, conn_options: APIConnectOptions) -> None:
        super().__init__(tts=voice, input_text=text, conn_options=conn_options)
        self._models = voice.models

    async def _run(self, output_emitter: tts.AudioEmitter) -> None:
        audio = await self._models.speak(self.input_text)
        output_emitter.initialize(request_id="stock", sample_rate=RECORDING_RATE, num_channels=1, mime_type="audio/pcm")
        output_emitter.push(bytes(to_frame(audio, RECORDING_RATE).data))
        output_emitter.flush()


class LiveKitPipeline:
    """A stock `AgentSession`, as a `Pipeline`."""

    name = "stock"

    def __init__(self, runtime: Runtime) -> None:
        self.line, self._models = TimedLine(), PeerModels(runtime)
        self._agent = Agent(instructions="")
        self._session: AgentSession[None] = AgentSession(
            stt=_Stt(self._models),
            llm=_Llm(self._models),
            tts=_Tts(self._models),
            vad=inference.VAD(),
            # The local choices, in place of the cloud's models.
            turn_handling={"turn_detection": "vad", "interruption": {"mode": "vad"}},
            aec_warmup_duration=None,
            user_away_timeout=None,
        )

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        await self._models.warm_up()
        self._session.input.audio, self._session.output.audio = self.line.microphone, self.line.playout
        await self._session.start(self._agent, record=False)
        async with self.line:
            try:
                yield
            finally:
                await self._session.aclose()
                await self._models.aclose()

    def is_idle(self) -> bool:
        """A late transcript can follow a reply to the first half of a turn: then another reply is still to come."""
        session, models = self._session, self._models
        committed = _said(self._agent.chat_ctx, "user").split() == models.heard.split()
        return committed and not models.transcribing and (session.agent_state, session.user_state) == ("listening",) * 2

    async def resume(self) -> None:
        """It has no work of its own to start."""

    async def suspend(self) -> None:
        context = self._agent.chat_ctx
        await self._models.settle(_said(context, "user"), _said(context, "assistant"))
        await self._agent.update_chat_ctx(llm.ChatContext.empty())

    def report(self, ended_at: float, played: PlayedReply | None) -> TurnReport:
        return self._models.report(ended_at, played)

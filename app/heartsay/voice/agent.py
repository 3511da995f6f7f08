"""LiveKit's `AgentSession`, set up to carry a call's audio and to leave every decision to the call."""

import time
from collections.abc import Callable

from livekit import rtc
from livekit.agents import (
    NOT_GIVEN,
    Agent,
    AgentSession,
    APIConnectOptions,
    LanguageCode,
    NotGivenOr,
    StopResponse,
    llm,
    stt,
    utils,
)
from livekit.agents.types import DEFAULT_API_CONNECT_OPTIONS

from heartsay.voice.frames import to_frame, to_samples
from heartsay_audio import RATE, Samples

Push = Callable[[Samples, float], None]


class StreamingStt(stt.STT[str]):
    """The session's STT. It gives `push` the microphone's audio, mono at `RATE`, with the time of its arrival.

    The call's `TurnDetector` does the transcribing, and the call reports back where speech starts and ends.
    """

    def __init__(self, push: Push) -> None:
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=False))
        self.push = push
        self._stream: _Stream | None = None

    def speech_started(self) -> None:
        """Tell the session that the person is speaking."""
        self._send(stt.SpeechEvent(stt.SpeechEventType.START_OF_SPEECH))

    def speech_ended(self, text: str) -> None:
        """End the person's turn. With no text, the session goes back to listening and no turn is made."""
        if text:
            words = stt.SpeechData(language=LanguageCode("en"), text=text)
            self._send(stt.SpeechEvent(stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives=[words]))
        self._send(stt.SpeechEvent(stt.SpeechEventType.END_OF_SPEECH))

    def stream(
        self,
        *,
        language: NotGivenOr[str] = NOT_GIVEN,
        conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS,
    ) -> stt.RecognizeStream:
        self._stream = _Stream(self, conn_options)
        return self._stream

    async def _recognize_impl(
        self,
        buffer: utils.AudioBuffer,
        *,
        language: NotGivenOr[str] = NOT_GIVEN,
        conn_options: APIConnectOptions,
    ) -> stt.SpeechEvent:
        raise NotImplementedError("StreamingStt only streams: use SpeechAnalyzer for a whole recording.")

    def _send(self, event: stt.SpeechEvent) -> None:
        if self._stream:
            self._stream.send(event)


class _Stream(stt.RecognizeStream):
    def __init__(self, streaming: StreamingStt, conn_options: APIConnectOptions) -> None:
        super().__init__(stt=streaming, conn_options=conn_options, sample_rate=RATE)
        self._push = streaming.push

    def push_frame(self, frame: rtc.AudioFrame) -> None:
        """LiveKit's resampler takes every frame for mono."""
        super().push_frame(frame if frame.num_channels == 1 else to_frame(to_samples(frame), frame.sample_rate))

    def send(self, event: stt.SpeechEvent) -> None:
        if not self._event_ch.closed:
            self._event_ch.send_nowait(event)

    async def _run(self) -> None:
        async for frame in self._input_ch:
            if isinstance(frame, rtc.AudioFrame):
                self._push(to_samples(frame), time.time())


def local_session(streaming: StreamingStt) -> AgentSession[None]:
    """A session that takes its turns from `streaming`, and uses none of LiveKit's own models."""
    return AgentSession(
        stt=streaming,
        # Left unset, these would default to LiveKit's cloud models.
        vad=None,
        turn_handling={
            "turn_detection": "stt",
            "endpointing": {"min_delay": 0},
            "interruption": {"mode": "vad", "resume_false_interruption": False},
            "preemptive_generation": {"enabled": False},
        },
        aec_warmup_duration=None,
        user_away_timeout=None,
        # The call keeps its own last words, so the session need not wait for a transcript when it closes.
        session_close_transcript_timeout=0,
    )


class TurnAgent(Agent):
    """Hands each turn that the session commits to the call, which has its reply drafted by then."""

    def __init__(self, on_turn: Callable[[], None]) -> None:
        super().__init__(instructions="")
        self._on_turn = on_turn

    async def on_user_turn_completed(self, turn_ctx: llm.ChatContext, new_message: llm.ChatMessage) -> None:
        self._on_turn()
        raise StopResponse

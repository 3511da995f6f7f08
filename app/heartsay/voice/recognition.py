"""The `Listener` as LiveKit's streaming speech-to-text, which also decides where turns end."""

import time
from collections.abc import Callable

from livekit import rtc
from livekit.agents import NOT_GIVEN, APIConnectOptions, LanguageCode, NotGivenOr, stt, utils
from livekit.agents.types import DEFAULT_API_CONNECT_OPTIONS

from heartsay.voice.frames import to_frame, to_samples
from heartsay_audio import RATE, Samples

Push = Callable[[Samples, float], None]


class Recognition(stt.STT[str]):
    def __init__(self, push: Push) -> None:
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=False))
        self.push = push
        self._stream: _Stream | None = None

    def speech_started(self) -> None:
        self._send(stt.SpeechEvent(stt.SpeechEventType.START_OF_SPEECH))

    def speech_ended(self, text: str) -> None:
        """With no text, the session goes back to listening and no turn is made."""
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
        raise NotImplementedError("Recognition only streams: use Ears for a whole recording.")

    def _send(self, event: stt.SpeechEvent) -> None:
        if self._stream:
            self._stream.send(event)


class _Stream(stt.RecognizeStream):
    def __init__(self, recognition: Recognition, conn_options: APIConnectOptions) -> None:
        super().__init__(stt=recognition, conn_options=conn_options, sample_rate=RATE)
        self._push = recognition.push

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

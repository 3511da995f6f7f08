"""What every transport shares: a microphone to put audio into, and a playout to pull a reply from."""

import asyncio
import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Self

import numpy as np
from livekit import rtc
from livekit.agents.voice import io

from heartsay.voice.frames import to_frame, to_samples
from heartsay.voice.transports.echo import EchoCanceller
from heartsay_audio import RATE, Samples
from heartsay_audio.vad import WINDOW

BLOCKS_PER_SECOND = 100
"""Audio moves in blocks of 10 ms."""
# A minute of input may wait for the session; older audio would be answered too late to matter.
MAX_WAITING = 60 * RATE // WINDOW


class Transport:
    """Carries one call's audio. Make it on the call's event loop, and give it to `Call.connected`.

    A subclass starts its clock in `__aenter__` and stops it in `__aexit__`. Meanwhile, from any thread, it gives
    `capture` the person's audio, silence included, and plays what `render` or `playout.pull` gives, at the pace of
    speech: what has been pulled counts as heard. With `cancel_echo`, it must use `capture` and `render`, in blocks of
    10 ms.
    """

    def __init__(self, input_rate: int, output_rate: int, *, cancel_echo: bool) -> None:
        self.input_rate, self.output_rate = input_rate, output_rate
        self.microphone, self.playout = Microphone(), Playout(output_rate)
        self._echo = EchoCanceller(input_rate, output_rate) if cancel_echo else None
        self._blocks: list[Samples] = []
        self._captured = 0
        self._loop = asyncio.get_running_loop()

    async def __aenter__(self) -> Self:
        """Start keeping time."""
        return self

    async def __aexit__(self, *exception: object) -> None:
        """Stop keeping time."""

    def capture(self, block: Samples) -> None:
        """Take the person's next samples, at `input_rate`. They go on in batches, one for each window of the VAD."""
        self._blocks.append(np.array(self._echo.clean(block) if self._echo else block))
        before, self._captured = self._captured, self._captured + len(block)
        window = self.input_rate * WINDOW
        if self._captured * RATE // window > before * RATE // window:
            blocks, self._blocks = self._blocks, []
            self._loop.call_soon_threadsafe(self.microphone.put, to_frame(np.concatenate(blocks), self.input_rate))

    def render(self) -> Samples:
        """Give the next 10 ms to play, at `output_rate`. It is silence when there is no reply."""
        block = self.playout.pull(self.output_rate // BLOCKS_PER_SECOND)
        if self._echo:
            self._echo.played(block)
        return block


class Microphone(io.AudioInput):
    """LiveKit's audio input, fed by a transport."""

    def __init__(self) -> None:
        super().__init__(label="microphone")
        self._frames: asyncio.Queue[rtc.AudioFrame] = asyncio.Queue(MAX_WAITING)
        self.muted = False
        """While it is set, silence takes the place of each frame."""

    def put(self, frame: rtc.AudioFrame) -> None:
        """Queue a frame, on the event loop. It is dropped if a minute of audio is already waiting."""
        if self.muted:
            frame = rtc.AudioFrame.create(frame.sample_rate, frame.num_channels, frame.samples_per_channel)
        with suppress(asyncio.QueueFull):
            self._frames.put_nowait(frame)

    async def __anext__(self) -> rtc.AudioFrame:
        return await self._frames.get()


class Playout(io.AudioOutput):
    """LiveKit's audio output, which a transport pulls from. It holds one reply at a time, and can pause it."""

    def __init__(self, rate: int) -> None:
        super().__init__(label="playout", capabilities=io.AudioOutputCapabilities(pause=True), sample_rate=rate)
        self._rate = rate
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._queue: deque[Samples] = deque()
        self._open = self._flushed = self._paused = False
        self.played = 0
        """Samples of the current reply that have been pulled."""

    async def capture_frame(self, frame: rtc.AudioFrame) -> None:
        """Queue more of the reply."""
        await super().capture_frame(frame)
        with self._lock:
            self._open = True
            self._queue.append(to_samples(frame))

    def flush(self) -> None:
        """Mark the reply as complete. It finishes once the rest has been pulled."""
        super().flush()
        with self._lock:
            self._flushed = self._open

    def clear_buffer(self) -> None:
        """Drop the rest of the reply, and report it as interrupted."""
        with self._lock:
            self._finish(interrupted=True)

    def pause(self) -> None:
        """Give silence, and keep the reply's place."""
        self._paused = True

    def resume(self) -> None:
        """Go on from where `pause` stopped."""
        self._paused = False

    @property
    def complete(self) -> bool:
        """Whether all of the current reply has arrived."""
        return self._flushed

    def pull(self, count: int) -> Samples:
        """Give the next `count` samples to play, with silence where there are none. Any thread may call it."""
        out = np.zeros(count, dtype=np.float32)
        filled = 0
        with self._lock:
            while self._queue and filled < count and not self._paused:
                block = self._queue.popleft()
                taken = min(len(block), count - filled)
                out[filled : filled + taken] = block[:taken]
                filled += taken
                if taken < len(block):
                    self._queue.appendleft(block[taken:])
            if filled and not self.played:
                self._loop.call_soon_threadsafe(partial(self.on_playback_started, created_at=time.time()))
            self.played += filled
            if self._flushed and not self._queue:
                self._finish(interrupted=False)
        return out

    def _finish(self, *, interrupted: bool) -> None:
        if self._open:
            position = self.played / self._rate
            report = partial(self.on_playback_finished, playback_position=position, interrupted=interrupted)
            self._loop.call_soon_threadsafe(report)
        self._queue.clear()
        self._open = self._flushed = False
        self.played = 0

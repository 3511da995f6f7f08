"""LiveKit's audio output for a loudspeaker that pulls its samples, from any thread."""

import asyncio
import threading
import time
from collections import deque
from functools import partial

import numpy as np
from livekit import rtc
from livekit.agents.voice import io

from heartsay.voice.frames import to_samples
from heartsay_audio import Samples


class Playout(io.AudioOutput):
    """Holds one reply at a time, and can pause it."""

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
        await super().capture_frame(frame)
        with self._lock:
            self._open = True
            self._queue.append(to_samples(frame))

    def flush(self) -> None:
        super().flush()
        with self._lock:
            self._flushed = self._open

    def clear_buffer(self) -> None:
        with self._lock:
            self._finish(interrupted=True)

    def pause(self) -> None:
        self._paused = True

    def resume(self) -> None:
        self._paused = False

    @property
    def complete(self) -> bool:
        """Whether all of the current reply has arrived."""
        return self._flushed

    def pull(self, count: int) -> Samples:
        """The next samples to play, with silence where there are none."""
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

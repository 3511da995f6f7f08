"""A transport that plays recordings into a call, for `talk --in`, the demo and the benchmarks."""

import asyncio
import time
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from heartsay.voice.transports.base import BLOCKS_PER_SECOND, Transport
from heartsay_audio import RATE, Samples

RECORDING_RATE = 24_000
BETWEEN_REPLIES_SECONDS = 0.5
# A call counts as idle after this many looks in a row, which outlasts the hand-overs inside a turn.
SETTLED_CHECKS = 8
CHECK_SECONDS = 0.05


@dataclass
class PlayedReply:
    """One reply as it left the loudspeaker, with any gaps in it."""

    started_at: float
    blocks: list[Samples] = field(default_factory=list)
    progress: list[int] = field(default_factory=list)
    """For each block, how many samples of the reply had been played by its end."""

    def time_of(self, sample: int) -> float:
        """When this sample of the reply was played."""
        return self.started_at + bisect_right(self.progress, sample) / BLOCKS_PER_SECOND

    @property
    def longest_gap(self) -> float:
        """The most seconds for which the loudspeaker had nothing to play."""
        return (max(Counter(self.progress).values(), default=1) - 1) / BLOCKS_PER_SECOND


class RecordedTransport(Transport):
    """Plays recordings into a call at real-time pace, with silence between them, and keeps what it replies."""

    def __init__(self, *, cancel_echo: bool = False) -> None:
        super().__init__(RATE, RECORDING_RATE, cancel_echo=cancel_echo)
        self.replies: list[PlayedReply] = []
        self.tap: Callable[[Samples, Samples], None] | None = None
        """Given each block that goes in, and each that comes out."""
        self._waiting: deque[Samples] = deque()
        self._drained = asyncio.Event()
        self._drained_at = 0.0

    async def __aenter__(self) -> Self:
        self._clock = asyncio.create_task(self._keep_time())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._clock.cancel()
        await asyncio.gather(self._clock, return_exceptions=True)

    async def play(self, audio: Samples) -> float:
        """Say a recording into the microphone, and give the time at which its last sample went in."""
        size = RATE // BLOCKS_PER_SECOND
        self._waiting.extend(np.pad(audio, (-len(audio) % size, 0)).reshape(-1, size))
        self._drained.clear()
        await self._drained.wait()
        return self._drained_at

    @property
    def speaking(self) -> bool:
        """Whether a recording is still going in."""
        return bool(self._waiting)

    async def until(self, idle: Callable[[], bool]) -> None:
        """Wait until `idle` has stayed true for long enough that whatever a recording set off is over."""
        quiet = 0
        while quiet < SETTLED_CHECKS:
            await asyncio.sleep(CHECK_SECONDS)
            quiet = quiet + 1 if idle() else 0

    def recording(self) -> Samples:
        """The replies, one after another."""
        gap = np.zeros(int(BETWEEN_REPLIES_SECONDS * self.output_rate), dtype=np.float32)
        return np.concatenate([block for reply in self.replies for block in (*reply.blocks, gap)] or [gap])

    def tick(self, due: float) -> None:
        """Move one block each way. `due` is the time at which it should have moved."""
        said = self._waiting.popleft() if self._waiting else np.zeros(RATE // BLOCKS_PER_SECOND, np.float32)
        self.capture(said)
        if not self._waiting and not self._drained.is_set():
            self._drained_at = due
            self._drained.set()
        before = self.playout.played
        block = self.render()
        if not before and self.playout.played:
            self.replies.append(PlayedReply(time.time()))
        if before or self.playout.played:
            self.replies[-1].blocks.append(block)
            self.replies[-1].progress.append(self.playout.played or before + len(block))
        if self.tap:
            self.tap(said, block)

    async def _keep_time(self) -> None:
        due = time.monotonic()
        while True:
            due += 1 / BLOCKS_PER_SECOND
            await asyncio.sleep(due - time.monotonic())
            self.tick(time.time() - (time.monotonic() - due))

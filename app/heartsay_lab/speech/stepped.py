"""A whole call on a simulated clock: what a pause inside a turn leads to, for the person who made it."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from heartsay.dialogue import TurnResult
from heartsay.voice.session import Call
from heartsay.voice.transports import BLOCKS_PER_SECOND, RecordedTransport
from heartsay_audio import RATE, Samples

# A block passes through this many tasks on its way to the turn detector, which reads one window in about three blocks.
HAND_OVERS, BLOCKS_A_WINDOW = 6, 3
# By this long after the last word, the last of the speech has been transcribed.
SETTLED_SECONDS = 0.4


class SteppedTransport(RecordedTransport):
    """Time passes only in `run`, and stands still while the call's workers are busy."""

    def __init__(self, call: Call) -> None:
        super().__init__()
        self._call, self._withheld = call, 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        """There is no clock to stop."""

    def queue(self, *audio: Samples) -> None:
        """Have the person say this next."""
        joined, size = np.concatenate(audio), RATE // BLOCKS_PER_SECOND
        self._waiting.extend(np.pad(joined, (0, -len(joined) % size)).reshape(-1, size))

    def withhold(self, seconds: float) -> None:
        """Play no reply for this long, as a machine that is still working on it would not."""
        self._withheld = round(seconds * BLOCKS_PER_SECOND)

    def render(self) -> Samples:
        if not self._withheld:
            return super().render()
        self._withheld -= 1
        return np.zeros(self.output_rate // BLOCKS_PER_SECOND, np.float32)

    async def run(self, seconds: float = 60, until: Callable[[], bool] = lambda: False) -> None:
        """Let this much time pass, or less if `until` comes true."""
        for block in range(int(seconds * BLOCKS_PER_SECOND)):
            if until():
                return
            self.tick(0)
            for _ in range(HAND_OVERS):
                await asyncio.sleep(0)
            if block % BLOCKS_A_WINDOW == 0:
                await self._call.wait_for_workers()


async def paused_turn(
    dial: Callable[[Callable[[TurnResult], None]], Call], parts: Sequence[Samples], pause: float, reply_after: float
) -> dict[str, bool]:
    """Say `parts` with a `pause` after each, to a call whose reply is ready `reply_after` seconds after any speech.

    Gives whether a reply was heard before the last word, and whether the call kept the parts as more than one turn.
    """
    turns: list[TurnResult] = []
    transport = SteppedTransport(call := dial(turns.append))
    async with call.connected(transport):
        await transport.run(SETTLED_SECONDS)
        for at, part in enumerate(parts):
            await transport.run(pause if at else 0)
            transport.queue(part)
            await transport.run(len(part) / RATE + 1, until=lambda: not transport.speaking)
            transport.withhold(reply_after)
        talked_over = bool(transport.replies)
        await transport.run(SETTLED_SECONDS)
    return {"talked_over": talked_over, "split": len(turns) > 1}

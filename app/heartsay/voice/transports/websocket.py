"""The transport of a WebSocket: 16-bit PCM comes in, and goes out at the pace of speech."""

import asyncio
import time
from collections.abc import Callable
from typing import Self

import numpy as np
from livekit import rtc

from heartsay.errors import InputError
from heartsay.voice.frames import to_frame
from heartsay.voice.transports import Transport

SAMPLE_BYTES = 2
BLOCK_SECONDS = 0.02
TICK_SECONDS = 0.01
# Audio leaves this long before it is due. It is the client's cushion against jitter, and also the most that it
# still has to play once a reply is stopped, so what has been sent can count as heard.
LEAD_SECONDS = 0.16
# The turn detector counts a pause in samples. A client that has sent none for this long is taken to be silent.
MUTED_SECONDS = 0.6
# Speech may arrive this far ahead of the clock, as it does after a stall in the network.
BURST_SECONDS = 10.0
# Well above the drift of any sound card.
FASTEST_PACE = 1.25


class SocketTransport(Transport):
    """Takes the client's audio through `receive`, and gives the reply's to `send`.

    The client cancels its own echo: only it knows when its loudspeaker plays.
    """

    def __init__(
        self,
        input_rate: int,
        output_rate: int,
        send: Callable[[bytes], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(input_rate, output_rate, cancel_echo=False)
        self._send, self._clock = send, clock
        self._sent_until = self._heard_until = self._received_at = clock()
        self._allowance = BURST_SECONDS

    async def __aenter__(self) -> Self:
        self._ticking = asyncio.create_task(self._keep_time())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._ticking.cancel()
        await asyncio.gather(self._ticking, return_exceptions=True)

    def room(self) -> float:
        """The seconds of audio that `receive` would take now."""
        return min(BURST_SECONDS, self._allowance + (self._clock() - self._received_at) * FASTEST_PACE)

    def receive(self, pcm: bytes) -> None:
        """Take the client's next samples. Raises `InputError` for half a sample, or audio far ahead of the clock."""
        count, odd = divmod(len(pcm), SAMPLE_BYTES)
        if odd:
            raise InputError(f"An audio frame of {len(pcm)} bytes ends inside a sample: send 16-bit mono PCM.")
        now, seconds = self._clock(), count / self.input_rate
        self._allowance = self.room() - seconds
        self._received_at = now
        if self._allowance < 0:
            raise InputError(
                f"Audio is over {BURST_SECONDS:.0f} s ahead of the clock: "
                f"send it as it is spoken, at {self.input_rate} samples a second."
            )
        if count:
            self._heard_until = now + seconds + MUTED_SECONDS
            self.microphone.put(rtc.AudioFrame(bytearray(pcm), self.input_rate, 1, count))

    def fall_silent(self) -> None:
        """The client has said that its speech is over, so silence need not wait for `MUTED_SECONDS`."""
        self._heard_until = self._clock()

    def tick(self) -> None:
        """Send the audio that is due, and stand in for a microphone that is off."""
        now = self._clock()
        self._sent_until = max(self._sent_until, now)
        while self._sent_until - now < LEAD_SECONDS and self._send_block():
            self._sent_until += BLOCK_SECONDS
        # After a stall of the process, the caller's audio may be waiting behind this tick: do not make up for it.
        if now - self._heard_until >= BLOCK_SECONDS:
            self._heard_until = max(self._heard_until + BLOCK_SECONDS, now - BLOCK_SECONDS)
            self.capture(np.zeros(int(self.input_rate * BLOCK_SECONDS), dtype=np.float32))

    def _send_block(self) -> bool:
        before = self.playout.played
        block = self.playout.pull(int(self.output_rate * BLOCK_SECONDS))
        if self.playout.played == before and not block.any():
            return False
        self._send(bytes(to_frame(block, self.output_rate).data))
        return True

    async def _keep_time(self) -> None:
        while True:
            self.tick()
            await asyncio.sleep(TICK_SECONDS)

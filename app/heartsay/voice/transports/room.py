"""The transport of one participant in a LiveKit room."""

import asyncio
import time
from typing import Self

import numpy as np
from livekit import rtc

from heartsay.voice.frames import to_frame, to_frames, to_samples
from heartsay.voice.transports import Transport
from heartsay_audio import RATE, Samples

VOICE_RATE = 24_000
BLOCK_SECONDS = 0.02
# Speech is handed over this far ahead: enough to outlast a busy interpreter, and little enough to stop promptly.
LEAD_SECONDS = 0.12
# After a microphone goes, silence stands in for it this long, which ends any turn that was open.
TRAILING_SECONDS = 12


class RoomTransport(Transport):
    """Listens to one participant's track, and plays into `source` while `sending` is set.

    The client cancels its own echo. LiveKit's room input is not used, as its gain control would erase loudness.
    """

    def __init__(self, sending: asyncio.Event) -> None:
        super().__init__(RATE, VOICE_RATE, cancel_echo=False)
        self.source = rtc.AudioSource(VOICE_RATE, 1)
        self.their_track: str | None = None
        self._sending = sending
        self._listening: asyncio.Task[None] | None = None
        self._muted_until = 0.0

    async def __aenter__(self) -> Self:
        self._playing = asyncio.create_task(self._play())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._playing.cancel()
        await asyncio.wait([self._playing])

    async def aclose(self) -> None:
        """Stop listening, and close `source`."""
        if self._listening:
            self._listening.cancel()
            await asyncio.wait([self._listening])
        await self.source.aclose()

    def listen_to(self, track: rtc.Track | None) -> None:
        """Take audio from this track from now on. With None, silence follows, which ends any open turn."""
        if earlier := self._listening:
            earlier.cancel()
        self.their_track = track.sid if track else None
        self._listening = asyncio.create_task(self._listen(track, earlier))

    def ignore_input(self, seconds: float) -> None:
        """Replace the next `seconds` of the participant's audio with silence."""
        self._muted_until = time.monotonic() + seconds

    async def recite(self, speech: Samples) -> None:
        """Play audio at `VOICE_RATE` to someone who has no call, and wait for its end."""
        for frame in to_frames(speech, VOICE_RATE):
            await self.playout.capture_frame(frame)
        self.playout.flush()
        await self.playout.wait_for_playout()

    async def _listen(self, track: rtc.Track | None, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await asyncio.wait([earlier])
        if track:
            # Whatever was sent, a telephone's 8 kHz included, arrives at the models' rate.
            stream = rtc.AudioStream(track, sample_rate=RATE, frame_size_ms=int(BLOCK_SECONDS * 1000))
            try:
                async for event in stream:
                    block = to_samples(event.frame)
                    self.capture(np.zeros_like(block) if time.monotonic() < self._muted_until else block)
            finally:
                await stream.aclose()
        for _ in range(int(TRAILING_SECONDS / BLOCK_SECONDS)):
            self.capture(np.zeros(int(RATE * BLOCK_SECONDS), dtype=np.float32))
            await asyncio.sleep(BLOCK_SECONDS)

    async def _play(self) -> None:
        """The source makes its own silence, so only speech is sent, and a reply never queues behind nothing."""
        runs_out = 0.0
        while True:
            await self._sending.wait()
            before = self.playout.played
            block = self.playout.pull(int(VOICE_RATE * BLOCK_SECONDS))
            if self.playout.played == before:
                await asyncio.sleep(BLOCK_SECONDS)
                continue
            await self.source.capture_frame(to_frame(block, VOICE_RATE))
            runs_out = max(runs_out, time.monotonic()) + BLOCK_SECONDS
            await asyncio.sleep(runs_out - time.monotonic() - LEAD_SECONDS)

"""A client of the voice WebSocket that speaks recordings at real-time pace, as a microphone would."""

import asyncio
import json
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from websockets.asyncio.client import ClientConnection, connect

from heartsay.errors import EndpointError
from heartsay.voice.frames import to_frame
from heartsay_audio import RATE, Samples

BLOCK = RATE // 50
# No turn takes this long, even with every caller on one core.
GIVE_UP_SECONDS = 180


@dataclass(frozen=True)
class Answered:
    turn: dict[str, Any]
    wait: float | None
    """Seconds from the last sample sent to the first one received after it."""
    audio_seconds: float


class Caller:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._unsaid: deque[Samples] = deque()
        self._said_at: float | None = None

    async def say(self, speech: Samples) -> Answered:
        """Speak, and listen until the reply to the end of it is over."""
        self._said_at = None
        self._unsaid.extend(np.pad(speech, (-len(speech) % BLOCK, 0)).reshape(-1, BLOCK))
        wait, received = None, 0
        async with asyncio.timeout(GIVE_UP_SECONDS):
            while True:
                message = await self.receive()
                if self._said_at is None:
                    continue
                if isinstance(message, bytes):
                    wait = wait or time.monotonic() - self._said_at
                    received += len(message)
                elif message["type"] == "turn" and not message["turn"]["interrupted"]:
                    return Answered(message["turn"], wait, received / 2 / RATE)

    async def receive(self) -> bytes | dict[str, Any]:
        frame = await self._socket.recv()
        if isinstance(frame, bytes):
            return frame
        message: dict[str, Any] = json.loads(frame)
        if message["type"] == "end":
            raise EndpointError(f"The server ended a call: {message['message']}")
        return message

    async def keep_sending(self) -> None:
        due = time.monotonic()
        while True:
            due += BLOCK / RATE
            await asyncio.sleep(due - time.monotonic())
            speaking = bool(self._unsaid)
            block = self._unsaid.popleft() if speaking else np.zeros(BLOCK, dtype=np.float32)
            await self._socket.send(bytes(to_frame(block, RATE).data))
            if speaking and not self._unsaid:
                self._said_at = time.monotonic()


@asynccontextmanager
async def dial(address: str, user: str) -> AsyncIterator[Caller]:
    """A call as `user`, to the server at `address`, which is a host and a port."""
    async with connect(f"ws://{address}/v1/voice", compression=None, proxy=None, ping_interval=None) as socket:
        await socket.send(json.dumps({"type": "start", "user": user, "input_rate": RATE, "output_rate": RATE}))
        caller = Caller(socket)
        await asyncio.wait_for(caller.receive(), GIVE_UP_SECONDS)
        microphone = asyncio.create_task(caller.keep_sending())
        try:
            yield caller
        finally:
            microphone.cancel()
            await asyncio.gather(microphone, return_exceptions=True)

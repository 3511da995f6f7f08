"""What a call has to send, kept in order, and never waited for by the call."""

import asyncio
import json
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from heartsay.server.voice_protocol import HangUp, Message

# Twenty seconds of a reply, beyond what the network holds.
MAX_WAITING = 1000
LAST_WORDS_SECONDS = 5.0


class Outbox:
    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._waiting: asyncio.Queue[Message | bytes | HangUp] = asyncio.Queue()
        self._writer = asyncio.create_task(self._write())
        self.jammed = False
        """Whether the client has fallen too far behind."""

    def put(self, message: Message | bytes) -> None:
        self.jammed |= self._waiting.qsize() >= MAX_WAITING
        if not (self.jammed or self._writer.done()):
            self._waiting.put_nowait(message)

    async def aclose(self, reason: HangUp) -> None:
        """Send what is waiting, then say why the call is over."""
        self._waiting.put_nowait(reason.to_json())
        self._waiting.put_nowait(reason)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._writer, LAST_WORDS_SECONDS)

    async def _write(self) -> None:
        # A socket that has closed raises any of these, by how far the closing has got. The reader notices too.
        with suppress(WebSocketDisconnect, RuntimeError, OSError):
            while not isinstance(message := await self._waiting.get(), HangUp):
                if isinstance(message, bytes):
                    await self._socket.send_bytes(message)
                else:
                    await self._socket.send_text(json.dumps(message))
            await self._socket.close(message.close_code, message.code)

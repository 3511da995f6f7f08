"""What every call on a WebSocket shares: its limits, and the watch for a reason to hang up."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn

from fastapi import WebSocket

from heartsay.server.errors import refusal_for
from heartsay.server.state import ServerState
from heartsay.server.voice_protocol import HangUp, Outbox
from heartsay.voice.events import CallEvent, StateChanged, Transcribed
from heartsay.voice.session import Call
from heartsay.voice.supervisor import CallSlot

# A tab that was left open gives its place back after this long.
IDLE_SECONDS = 600.0
WATCH_SECONDS = 0.1
# A call can last hours, and must not outlive its token by more than this.
TOKEN_SECONDS = 2.0
# Enough for frames of 2 ms, and for a message at every key press.
FRAMES_PER_MINUTE = 30_000
MESSAGES_PER_MINUTE = 600

_ENDINGS = {
    "shutdown": ("shutting_down", "Heartsay is shutting down."),
    "time_limit": ("time_limit", "The conversation reached this server's time limit. You can start another."),
    "failed": ("unavailable", "A change to memory could not be taken up. Please start again."),
}


async def run_call(
    socket: WebSocket, state: ServerState, run: Callable[[Outbox], Awaitable[NoReturn]], ending: type[HangUp] = HangUp
) -> None:
    """Accept the socket and `run` a call on it. However that ends, the client is told why, in the form of `ending`."""
    try:
        await socket.accept(state.subprotocol(socket))
    except OSError:
        return  # the client gave up waiting
    outbox = Outbox(socket)
    try:
        await run(outbox)
    except HangUp as reason:
        await outbox.aclose(ending(reason.code, str(reason)))
    except Exception as error:
        refusal = refusal_for(error)
        await outbox.aclose(ending(refusal.code, str(refusal)))


async def next_frame(socket: WebSocket) -> str | bytes:
    """The client's next frame. Raises `HangUp` once it has left."""
    frame = await socket.receive()
    if frame["type"] == "websocket.disconnect":
        raise HangUp("goodbye", "The client left.")
    content: str | bytes = frame["bytes"] if frame.get("text") is None else frame["text"]
    return content


class SocketWatch:
    """Ends a call that is idle, too slow or signed out, or whose slot says so."""

    def __init__(self, socket: WebSocket, outbox: Outbox, state: ServerState, slot: CallSlot) -> None:
        self._socket, self._outbox, self._state, self._slot = socket, outbox, state, slot
        self._active_at, self._replying = time.monotonic(), False

    @property
    def idle_seconds(self) -> float:
        """How long the call lasts with no sign of anyone."""
        settings = self._state.settings
        return settings.kiosk_idle_seconds if settings.kiosk else IDLE_SECONDS

    def stay(self) -> None:
        """Somebody is still there."""
        self._active_at = time.monotonic()

    def note(self, event: CallEvent) -> None:
        """Take an event of the call. Noise alone does not keep it open."""
        if self._replying or (isinstance(event, Transcribed) and event.text):
            self.stay()
        if isinstance(event, StateChanged):
            self._replying = event.state in ("thinking", "speaking")

    async def run(self, reading: asyncio.Task[NoReturn], call: Call) -> NoReturn:
        """Raise `HangUp` when the call must end, or whatever ends the task that is `reading` the socket."""
        checked_at = time.monotonic()
        self.stay()
        while True:
            await asyncio.wait([reading], timeout=WATCH_SECONDS)
            if reading.done():
                reading.result()
            if ending := self._slot.ending:
                raise HangUp(*_ENDINGS[ending])
            if self._outbox.jammed:
                raise HangUp("too_slow", "The client is not taking its audio as fast as it is spoken.")
            waiting = self._replying or (call.reminding.is_awaited and not self._state.settings.kiosk)
            if not waiting and time.monotonic() - self._active_at > self.idle_seconds:
                raise HangUp("idle", "It was quiet for a while, so the conversation has ended.")
            if time.monotonic() - checked_at > TOKEN_SECONDS:
                if not (await self._state.auth.identify(self._socket)).signed_in:
                    raise HangUp("invalid_api_key", "This call's token is no longer accepted: sign in again.")
                checked_at = time.monotonic()

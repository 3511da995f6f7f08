"""One call over a WebSocket, from its `start` message until either side hangs up."""

import asyncio
import time
from typing import NoReturn

from livekit.agents.voice import io
from starlette.websockets import WebSocket

from heartsay.dialogue import Concern, Help, Move, TurnResult, region_of_locale
from heartsay.errors import InputError
from heartsay.perception import tidy
from heartsay.server.calls import Seat
from heartsay.server.errors import Refusal, refusal_for
from heartsay.server.hub import Hub
from heartsay.server.rate import RateLimit
from heartsay.server.voice_outbox import Outbox
from heartsay.server.voice_protocol import MAX_FRAME_BYTES, HangUp, Start, Typed, event_message, parse
from heartsay.vocabulary import Risk
from heartsay.voice.call import Call
from heartsay.voice.events import CallEvent, Speaking, StateChanged, Transcribed
from heartsay.voice.websocket import SocketLine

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


async def next_frame(socket: WebSocket) -> str | bytes:
    frame = await socket.receive()
    if frame["type"] == "websocket.disconnect":
        raise HangUp("goodbye", "The client left.")
    content: str | bytes = frame["bytes"] if frame.get("text") is None else frame["text"]
    return content


class SocketCall:
    def __init__(self, socket: WebSocket, outbox: Outbox, hub: Hub, seat: Seat, start: Start) -> None:
        self._socket, self._outbox, self._hub, self._seat, self._start = socket, outbox, hub, seat, start
        self._line = SocketLine(start.input_rate, start.output_rate, outbox.put)
        self._line.playout.on("playback_finished", self._playback_finished)
        self._frames, self._messages = RateLimit(FRAMES_PER_MINUTE), RateLimit(MESSAGES_PER_MINUTE)
        self._call: asyncio.Future[Call] = asyncio.get_running_loop().create_future()
        self._idle_seconds = hub.settings.kiosk_idle_seconds if hub.settings.kiosk else IDLE_SECONDS
        self._active_at, self._replying = time.monotonic(), False
        self._help_shown: Help | None = None

    async def run(self) -> NoReturn:
        """By the time this raises, the call's turns are stored and its conversation is closed."""
        runtime = self._hub.runtime
        # Pings are answered while the call is being set up.
        reading = asyncio.create_task(self._read())
        try:
            conversation = await self._hub.conversation(self._seat.user)
            conversation.region_hint = region_of_locale(self._socket.headers.get("accept-language"))
            call = Call(conversation, runtime.ears, runtime.speaker, runtime.settings.turns, self._turn, self._event)
            self._limit_hearing(call)
            async with call.connected(self._line):
                await self._seat.attach(call, lambda: self._renewed(call))
                self._ready(call, await asyncio.to_thread(lambda: call.conversation.concern))
                try:
                    await self._watch(reading)
                finally:
                    reading.cancel()
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    def _ready(self, call: Call, concern: Concern) -> None:
        profile = call.conversation.profile
        self._outbox.put(
            {
                "type": "ready",
                "user": self._seat.user,
                "memory": profile.remembers,
                "voice_emotion": profile.hears_emotion,
                "input_rate": self._start.input_rate,
                "output_rate": self._start.output_rate,
            }
        )
        if concern.level is not Risk.NONE and not concern.doubtful:
            self._outbox.put({"type": "crisis", **call.conversation.help(concern.danger).to_json()})
        if self._start.greet:
            call.greet()
        self._active_at = time.monotonic()
        self._call.set_result(call)

    async def _watch(self, reading: asyncio.Task[NoReturn]) -> NoReturn:
        checked_at = time.monotonic()
        while True:
            await asyncio.wait([reading], timeout=WATCH_SECONDS)
            if reading.done():
                reading.result()
            if self._seat.reason:
                raise HangUp(*_ENDINGS[self._seat.reason])
            if self._outbox.jammed:
                raise HangUp("too_slow", "The client is not taking its audio as fast as it is spoken.")
            if not self._replying and time.monotonic() - self._active_at > self._idle_seconds:
                raise HangUp("idle", "It was quiet for a while, so the conversation has ended.")
            if time.monotonic() - checked_at > TOKEN_SECONDS:
                if not (await self._hub.access.identify(self._socket)).signed_in:
                    raise HangUp("invalid_api_key", "This call's token is no longer accepted: sign in again.")
                checked_at = time.monotonic()

    # From the client.

    async def _read(self) -> NoReturn:
        while True:
            frame = await next_frame(self._socket)
            if isinstance(frame, bytes):
                self._hear(frame)
                continue
            self._messages.spend(self)
            try:
                await self._obey(frame)
            except (InputError, Refusal) as error:
                refusal = refusal_for(error)
                self._outbox.put({"type": "error", "code": refusal.code, "message": str(refusal)})

    def _hear(self, pcm: bytes) -> None:
        self._frames.spend(self)
        if len(pcm) > MAX_FRAME_BYTES:
            raise HangUp("frame_too_large", f"An audio frame is over {MAX_FRAME_BYTES:,} bytes: send smaller ones.")
        self._line.receive(pcm)

    async def _obey(self, text: str) -> None:
        message = parse(text)
        if isinstance(message, Start):
            raise InputError("The call has already started: open another socket for another call.")
        if isinstance(message, Typed):
            self._hub.admit(self._socket, self._start.user)
            self._hub.check_length(message.text)
            await (await asyncio.shield(self._call)).type(tidy(message.text))
        elif message.type == "interrupt":
            await (await asyncio.shield(self._call)).interrupt()
        elif message.type == "stay":
            self._active_at = time.monotonic()
        elif message.type == "ping":
            self._outbox.put({"type": "pong"})
        else:
            raise HangUp("goodbye", "The conversation has ended.")

    # From the call.

    def _event(self, event: CallEvent) -> None:
        self._outbox.put(event_message(event))
        # Noise alone does not keep a call open.
        if self._replying or (isinstance(event, Transcribed) and event.text):
            self._active_at = time.monotonic()
        if isinstance(event, StateChanged):
            self._replying = event.state in ("thinking", "speaking")
        # A turn is only reported once its reply is over, which is too late for this.
        if isinstance(event, Speaking) and event.help:
            self._show_help(event.help)

    def _turn(self, turn: TurnResult) -> None:
        # A reply may have been cut off before it came to the number.
        if Move.RESOURCE in turn.policy.moves and not self._help_shown and self._call.done():
            self._show_help(self._call.result().conversation.help(turn.perception.danger))
        self._help_shown = None
        self._seat.observe(turn)
        self._outbox.put({"type": "turn", "turn": turn.to_json()})

    def _show_help(self, help: Help) -> None:
        if help != self._help_shown:
            self._help_shown = help
            self._outbox.put({"type": "crisis", **help.to_json()})

    def _playback_finished(self, event: io.PlaybackFinishedEvent) -> None:
        if event.interrupted:
            self._outbox.put({"type": "clear"})

    def _renewed(self, call: Call) -> None:
        self._limit_hearing(call)
        self._outbox.put({"type": "renewed"})

    def _limit_hearing(self, call: Call) -> None:
        call.conversation.profile.hears_emotion &= self._start.voice_emotion

"""The messages of the voice WebSocket, and the queue that sends them."""

import asyncio
import json
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect

from heartsay.errors import InputError
from heartsay.voice.events import Button, CallEvent, StateChanged, Transcribed
from heartsay.voice.manner import Pace, Volume

# Over half a second at the highest rate, and two seconds at the usual one.
MAX_FRAME_BYTES = 64 * 1024
# Twenty seconds of a reply, beyond what the network holds.
MAX_WAITING = 1000
LAST_WORDS_SECONDS = 5.0

Rate = Literal[8000, 16000, 24000, 32000, 44100, 48000]
Message = dict[str, Any]

POLICY_VIOLATION = 1008
# The WebSocket close code of every other way that a call ends.
_CLOSE_CODES = {
    "goodbye": 1000,
    "idle": 1000,
    "time_limit": 1000,
    "frame_too_large": 1009,
    "internal_error": 1011,
    "unavailable": 1011,
    "shutting_down": 1012,
    "busy": 1013,
}


class HangUp(Exception):
    """Ends a call, and tells the client why."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code, self.close_code = code, _CLOSE_CODES.get(code, POLICY_VIOLATION)

    def to_json(self) -> Message:
        """The `end` message."""
        return {"type": "end", "code": self.code, "message": str(self)}


class _FromClient(BaseModel):
    # A misspelt `guest` must not quietly store someone's words.
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


class Start(_FromClient):
    """The client's first message: whose call it is, and its sample rates."""

    type: Literal["start"]
    user: str | None = None
    guest: bool = False
    voice_emotion: bool = True
    greet: bool = False
    push_to_talk: bool = False
    input_rate: Rate = 16000
    output_rate: Rate = 24000
    timezone: str | None = Field(default=None, max_length=64, description="The device's, such as `Asia/Tokyo`.")


class Typed(_FromClient):
    """A typed turn, to be answered aloud."""

    type: Literal["text"]
    text: str
    id: str | None = Field(
        default=None,
        pattern="^t[0-9a-f]{16,64}$",
        description="`t` and 16 to 64 random hex digits. It is answered once.",
    )


class Resume(_FromClient):
    """Before the first turn, pick up a stored conversation."""

    type: Literal["resume"]
    session: str = Field(max_length=256)


class Muted(_FromClient):
    """Whether the person reads the replies and does not listen. They then come without audio, and count as read."""

    type: Literal["mute"]
    muted: bool


class Command(_FromClient):
    """A message from the client that has only a type."""

    type: Literal["interrupt", "stay", "ping", "end"]


class Pushed(_FromClient):
    """The client's push-to-talk button."""

    type: Button


class Chosen(_FromClient):
    """A change to how Heartsay sounds. A field that is left out stays as it is, and a null `voice` is the default."""

    type: Literal["voice"]
    voice: str | None = None
    pace: Pace = 1.0
    volume: Volume = 1.0


FromClient = Start | Typed | Resume | Muted | Command | Pushed | Chosen
_ANY: TypeAdapter[FromClient] = TypeAdapter(Annotated[FromClient, Field(discriminator="type")])


def parse(text: str) -> FromClient:
    """Read a client's message. Raises `InputError`, which never quotes a value, as that may be a person's words."""
    try:
        return _ANY.validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
    if len(first["loc"]) < 2:
        types = "start, text, resume, mute, interrupt, press, release, hands_free, voice, stay, ping or end"
        raise InputError(f"A message is a JSON object whose type is {types}.")
    kind, field = first["loc"][:2]
    raise InputError(f"In a {kind} message, {str(field)[:40]!r} is wrong: {first['msg']}.")


def event_message(event: CallEvent) -> Message:
    """The message that tells the client of a call's event."""
    if isinstance(event, StateChanged):
        return {"type": "state", "state": event.state}
    if isinstance(event, Transcribed):
        doubt = {"doubt": event.doubt} if event.doubt else {}
        named = {"id": event.id} if event.id else {}
        return {"type": "transcript", "text": event.text, "final": event.final, **doubt, **named}
    paced = {"seconds": round(event.seconds, 3), "cue": event.cue} if event.seconds else {}
    return {"type": "reply", "text": event.text, **paced}


class Outbox:
    """Sends a call's messages and audio in order, without making the call wait."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._waiting: asyncio.Queue[Message | bytes | HangUp] = asyncio.Queue()
        self._writer = asyncio.create_task(self._write())
        self.jammed = False
        """Whether the client has fallen too far behind."""

    def put(self, message: Message | bytes) -> None:
        """Queue a message, or a block of audio. Once `jammed`, everything is dropped."""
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

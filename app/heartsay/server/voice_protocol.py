"""The JSON messages of the voice WebSocket. docs/page.md describes them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from heartsay.errors import InputError
from heartsay.voice.events import CallEvent, StateChanged, Transcribed

# Over half a second at the highest rate, and two seconds at the usual one.
MAX_FRAME_BYTES = 64 * 1024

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
        return {"type": "end", "code": self.code, "message": str(self)}


class _FromClient(BaseModel):
    # A misspelt `guest` must not quietly store someone's words.
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


class Start(_FromClient):
    type: Literal["start"]
    user: str | None = None
    guest: bool = False
    voice_emotion: bool = True
    greet: bool = False
    input_rate: Rate = 16000
    output_rate: Rate = 24000


class Typed(_FromClient):
    type: Literal["text"]
    text: str


class Command(_FromClient):
    type: Literal["interrupt", "stay", "ping", "end"]


_ANY: TypeAdapter[Start | Typed | Command] = TypeAdapter(
    Annotated[Start | Typed | Command, Field(discriminator="type")]
)


def parse(text: str) -> Start | Typed | Command:
    """The message never quotes a value, which may be a person's words."""
    try:
        return _ANY.validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
    if len(first["loc"]) < 2:
        raise InputError("A message is a JSON object whose type is start, text, interrupt, stay, ping or end.")
    kind, field = first["loc"][:2]
    raise InputError(f"In a {kind} message, {str(field)[:40]!r} is wrong: {first['msg']}.")


def event_message(event: CallEvent) -> Message:
    if isinstance(event, StateChanged):
        return {"type": "state", "state": event.state}
    if isinstance(event, Transcribed):
        return {"type": "transcript", "text": event.text, "final": event.final}
    return {"type": "reply", "text": event.text}

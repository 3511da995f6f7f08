"""The events that a Realtime client sends, as far as Heartsay reads them. Other fields are accepted and ignored."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, field_validator

from heartsay.dialogue import Steering, ToolResult
from heartsay.server.errors import Refusal
from heartsay.server.tools import MAX_TOOLS, Function, Mode, Named, offer_of

M = TypeVar("M", bound=BaseModel)

Id = Annotated[str, Field(min_length=1, max_length=512)]
Encoding = Literal["audio/pcm", "audio/pcmu", "audio/pcma"]


class Format(BaseModel):
    """16-bit PCM at 24 kHz, or G.711 at 8 kHz."""

    type: Encoding = "audio/pcm"
    rate: Literal[24000] | None = None


class TurnDetection(BaseModel):
    """Either type is Heartsay's own turn detection, which always answers and can always be interrupted."""

    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    create_response: bool | None = True
    interrupt_response: bool | None = True

    @field_validator("create_response", "interrupt_response")
    @classmethod
    def _not_off(cls, value: bool | None) -> bool:
        if value is False:
            raise ValueError("it cannot be turned off, so set turn_detection to null and commit each turn")
        return True


class Input(BaseModel):
    """Without `turn_detection`, the client commits each turn."""

    format: Format = Format(rate=24000)
    turn_detection: TurnDetection | None = TurnDetection()


class Output(BaseModel):
    """The audio that the server sends."""

    format: Format = Format(rate=24000)


class Audio(BaseModel):
    """A session's audio, in both directions."""

    input: Input = Input()
    output: Output = Output()


class Tool(Function):
    """A function that the client offers."""

    type: Literal["function"] = "function"


class ChosenTool(Named):
    """The one function that must be called."""

    type: Literal["function"]


class Options(BaseModel):
    """What a session sets for every response, and a response for itself."""

    instructions: str | None = None
    output_modalities: Annotated[list[Literal["text", "audio"]], Field(min_length=1, max_length=2)] | None = None
    max_output_tokens: Annotated[int, Field(ge=1)] | Literal["inf"] | None = None
    tools: Annotated[list[Tool], Field(max_length=MAX_TOOLS, fail_fast=True)] | None = None
    tool_choice: Mode | ChosenTool | None = None
    parallel_tool_calls: bool | None = None

    @property
    def aloud(self) -> bool:
        """Whether the reply is spoken, and not only written."""
        return "audio" in (self.output_modalities or ["audio"])

    def steering(self, results: tuple[ToolResult, ...] = ()) -> Steering:
        """Raises a `Refusal` if `tool_choice` needs a tool that is not there."""
        return Steering(
            max_tokens=self.max_output_tokens if isinstance(self.max_output_tokens, int) else None,
            offer=offer_of(self.tools or (), self.tool_choice, self.parallel_tool_calls),
            notes=self.instructions or "",
            results=results,
        )


class Session(Options):
    """The beta protocol has no `type`. Its other fields differ too, so it is refused and not misread."""

    type: Literal["realtime"]
    model: str | None = None
    audio: Audio = Audio()

    def updated(self, changes: Self) -> Self:
        """With the fields that `changes` was given, and no others."""
        return _merged(self, changes)

    def to_json(self) -> dict[str, Any]:
        described = self.model_dump(exclude_none=True)
        described["audio"]["input"].setdefault("turn_detection", None)
        return described


def _merged(old: M, changes: M) -> M:
    new = {name: getattr(changes, name) for name in changes.model_fields_set}
    inner = {name: _merged(getattr(old, name), each) for name, each in new.items() if type(each) in _SECTIONS}
    return old.model_copy(update=new | inner)


_SECTIONS = (Audio, Input, Output)


class Response(Options):
    """A response outside the conversation would get round its safety replies, so there is none."""

    metadata: Annotated[dict[str, str], Field(max_length=16)] | None = None
    conversation: Literal["auto"] | None = None
    input: None = None

    def over(self, session: Session) -> Self:
        """With the session's options where it has none of its own."""
        unset = [name for name in Options.model_fields if getattr(self, name) is None]
        return self.model_copy(update={name: getattr(session, name) for name in unset})


class Part(BaseModel):
    """Audio goes through the input buffer, and images cannot be read."""

    type: Literal["input_text", "output_text"]
    text: str


class Message(BaseModel):
    """An item of text."""

    type: Literal["message"]
    id: Id | None = None
    role: Literal["user", "assistant", "system"]
    content: list[Part] = Field(max_length=100, fail_fast=True)


class FunctionCall(BaseModel):
    """An item that repeats a call of a tool."""

    type: Literal["function_call"]
    id: Id | None = None
    call_id: Id
    name: Id
    arguments: str


class FunctionOutput(BaseModel):
    """An item that gives a tool's result."""

    type: Literal["function_call_output"]
    id: Id | None = None
    call_id: Id
    output: str


class _Event(BaseModel):
    event_id: Id | None = None


class Update(_Event):
    """Changes the session's options."""

    type: Literal["session.update"]
    session: Session


class Append(_Event):
    """Adds base64 audio to the input buffer."""

    type: Literal["input_audio_buffer.append"]
    audio: str


class Buffer(_Event):
    """Commits or clears the input buffer."""

    type: Literal["input_audio_buffer.commit", "input_audio_buffer.clear"]


class Create(_Event):
    """Adds an item to the conversation."""

    type: Literal["conversation.item.create"]
    item: Message | FunctionCall | FunctionOutput = Field(discriminator="type")
    previous_item_id: Id | None = None


class OfItem(_Event):
    """Retrieves or deletes an item."""

    type: Literal["conversation.item.retrieve", "conversation.item.delete"]
    item_id: Id


class Truncate(_Event):
    """Says how much of a reply the client played."""

    type: Literal["conversation.item.truncate"]
    item_id: Id
    audio_end_ms: int = Field(ge=0, le=10**9)


class Respond(_Event):
    """Asks for a response."""

    type: Literal["response.create"]
    response: Response | None = None


class Cancel(_Event):
    """Stops the response under way."""

    type: Literal["response.cancel"]
    response_id: Id | None = None


ClientEvent = Update | Append | Buffer | Create | OfItem | Truncate | Respond | Cancel
_ANY: TypeAdapter[ClientEvent] = TypeAdapter(Annotated[ClientEvent, Field(discriminator="type")])


def parse(text: str | bytes) -> ClientEvent:
    """Read a client's event. Raises a `Refusal`, which never quotes a value, as that may be a person's words."""
    try:
        return _ANY.validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
    if len(first["loc"]) < 2:
        raise Refusal(400, "invalid_event", "An event is a JSON object of a type that docs/api.md lists.", param="type")
    path = ".".join(str(part) for part in first["loc"][1:] if not set("[-") & set(str(part)))
    cause = "its type is unknown" if first["type"] == "union_tag_invalid" else first["msg"]
    raise Refusal(400, "invalid_value", f"Bad {path}: {cause}.", param=path)


def event_id_in(text: str | bytes) -> str | None:
    """The id of an event, even of one that was refused."""
    try:
        return _Event.model_validate_json(text).event_id
    except ValidationError:
        return None

"""OpenAI's chat format, as far as Heartsay reads and writes it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from heartsay.server.tools import MAX_TOOLS, Function, Mode, Named

# A body is checked on the event loop, which carries calls too: so lists are bounded, and one error is enough.
MAX_MESSAGES, MAX_PARTS = 10_000, 100
SYSTEM_ROLES = ("system", "developer")

Stop = Annotated[str, Field(max_length=200)]
Finish = Literal["stop", "length", "tool_calls"]


class Part(BaseModel):
    """One part of a message's content."""

    type: str = Field(description="Only `text` can be read.")
    text: str | None = None


class Called(BaseModel):
    """A function's name, and its arguments as a JSON object."""

    name: str
    arguments: str


class ToolCall(BaseModel):
    """A call for the client to make. Its result comes back as a `tool` message with this id."""

    id: str
    type: Literal["function"] = "function"
    function: Called


class Tool(BaseModel):
    """A tool that the reply may call."""

    type: Literal["function"]
    function: Function


class ChosenTool(BaseModel):
    """The tool that the reply must call."""

    type: Literal["function"]
    function: Named


class ChatMessage(BaseModel):
    """One message of the chat so far."""

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | Annotated[list[Part], Field(max_length=MAX_PARTS, fail_fast=True)] | None = None
    tool_calls: Annotated[list[ToolCall], Field(max_length=MAX_TOOLS, fail_fast=True)] | None = None
    tool_call_id: str | None = None

    @property
    def parts(self) -> list[str]:
        """The texts of the content, without its images and files."""
        if not isinstance(self.content, list):
            return [self.content or ""]
        return [part.text for part in self.content if part.type == "text" and part.text]

    @property
    def text(self) -> str:
        """All of the content's text."""
        return "\n".join(self.parts).strip()


class ResponseFormat(BaseModel):
    """The form in which the client wants the reply."""

    type: str = Field(default="text", description="A request for JSON is a program's: it is answered, and not stored.")
    json_schema: dict[str, Any] | None = None


class StreamOptions(BaseModel):
    """Whether a stream ends with a chunk that holds the usage."""

    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """OpenAI's other fields are accepted and ignored. None of these can cut or replace a safety reply."""

    model: str = Field(default="heartsay", examples=["heartsay", "heartsay-incognito"])
    messages: list[ChatMessage] = Field(
        min_length=1,
        max_length=MAX_MESSAGES,
        fail_fast=True,
        description="The last user message is the turn. System messages guide only the choice of a tool.",
        examples=[[{"role": "user", "content": "My sister Wren is visiting on Friday."}]],
    )
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: str | None = Field(default=None, description="Whose memory to use, unless one person's token says so.")
    n: Literal[1] | None = None
    response_format: ResponseFormat | None = None
    max_tokens: int | None = Field(default=None, ge=1, description="At four characters a token.")
    max_completion_tokens: int | None = Field(default=None, ge=1, description="In place of `max_tokens`.")
    stop: Stop | Annotated[list[Stop], Field(max_length=4, fail_fast=True)] | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    tools: Annotated[list[Tool], Field(max_length=MAX_TOOLS, fail_fast=True)] | None = None
    tool_choice: Mode | ChosenTool | None = None
    parallel_tool_calls: bool | None = None

    @property
    def system(self) -> str:
        """The text of every system and developer message."""
        return "\n".join(each.text for each in self.messages if each.role in SYSTEM_ROLES)


class Answer(BaseModel):
    """The reply's message."""

    role: Literal["assistant"] = "assistant"
    content: str | None
    refusal: None = None
    tool_calls: list[ToolCall] | None = Field(default=None, exclude_if=lambda calls: calls is None)


class Choice(BaseModel):
    """The one choice that a completion has."""

    index: int = 0
    message: Answer
    logprobs: None = None
    finish_reason: Finish


class Usage(BaseModel):
    """An estimate for the new message and the reply, at four characters a token."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class Completion(BaseModel):
    """The answer to a chat request that is not streamed."""

    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: Usage
    heartsay: dict[str, Any] | None = Field(
        description="The turn object, with `stored`, `repeated` and `tool_error`. Null for a title."
    )


class Model(BaseModel):
    """A name that a chat request may give as its model."""

    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "heartsay"


class Models(BaseModel):
    """The list of models."""

    object: Literal["list"] = "list"
    data: list[Model]

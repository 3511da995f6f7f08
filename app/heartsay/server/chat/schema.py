"""OpenAI's chat format, as far as Heartsay reads and writes it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

# A body is checked on the event loop, which carries calls too: so lists are bounded, and one error is enough.
MAX_MESSAGES, MAX_PARTS = 10_000, 100
SYSTEM_ROLES = ("system", "developer")


class Part(BaseModel):
    """One part of a message's content."""

    type: str = Field(description="Only `text` can be read.")
    text: str | None = None


class ChatMessage(BaseModel):
    """One message of the chat so far."""

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | Annotated[list[Part], Field(max_length=MAX_PARTS, fail_fast=True)] | None = None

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
    """OpenAI's other fields are accepted and ignored: the policy sets a reply's length and tone."""

    model: str = Field(default="heartsay", examples=["heartsay", "heartsay-incognito"])
    messages: list[ChatMessage] = Field(
        min_length=1,
        max_length=MAX_MESSAGES,
        fail_fast=True,
        description="The last user message is the turn. System messages are neither followed nor stored.",
        examples=[[{"role": "user", "content": "My sister Wren is visiting on Friday."}]],
    )
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: str | None = Field(default=None, description="Whose memory to use, unless one person's token says so.")
    n: Literal[1] | None = None
    response_format: ResponseFormat | None = None

    @property
    def system(self) -> str:
        """The text of every system and developer message."""
        return "\n".join(each.text for each in self.messages if each.role in SYSTEM_ROLES)


class Answer(BaseModel):
    """The reply's message."""

    role: Literal["assistant"] = "assistant"
    content: str
    refusal: None = None


class Choice(BaseModel):
    """The one choice that a completion has."""

    index: int = 0
    message: Answer
    logprobs: None = None
    finish_reason: Literal["stop"] = "stop"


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
        description="The turn, as `heartsay chat --json` prints it, with `stored` and `repeated`. Null for a title."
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

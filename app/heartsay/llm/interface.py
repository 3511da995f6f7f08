"""What every back end for the LLM must offer."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Literal, Protocol

from heartsay.llm.tools import ToolOffer


class Cancel(Event):
    """Stops the embedded model in the middle of a pass. With a plain `Event`, it finishes the pass first."""

    def __init__(self, *, background: bool = False) -> None:
        super().__init__()
        self.background = background
        """Whether the work waits while any conversation is using the embedded model."""
        self.on_set: Callable[[], None] = lambda: None

    def set(self) -> None:
        super().set()
        self.on_set()


@dataclass(frozen=True)
class Message:
    """One message of a prompt."""

    role: Literal["system", "user", "assistant"]
    text: str


@dataclass(frozen=True)
class Request:
    """One completion to stream. Setting `cancel` ends the stream."""

    messages: Sequence[Message]
    max_tokens: int
    cancel: Event = field(default_factory=Event)
    temperature: float | None = None
    """In place of the configured one."""
    start: str = ""
    """The opening of a structured answer, such as JSON. A model that `continues` goes on from it."""
    patience: float | None = None
    """Seconds for which an endpoint may be silent, in place of the configured time-out."""
    tools: ToolOffer | None = None
    """With them, the answer is only for `ToolOffer.calls_in` to read, and may be empty."""
    openers: Mapping[str, float] = field(default_factory=dict)
    """The first token of each opens the answer if it and those before it have this probability, and never otherwise."""
    choices: Mapping[str, float] = field(default_factory=dict)
    """Failing that, one of these starts it, with its log-odds raised by this much. Endpoints ignore both."""


class Chat(Protocol):
    """One conversation's use of a model, and the owner of its cache. For one thread at a time."""

    passes: int
    """It grows whenever the model makes progress. Any thread may read it."""

    def fits(self, messages: Sequence[Message], spare_tokens: int) -> bool:
        """Say whether the context holds these messages and this many tokens more."""

    def prefill(self, messages: Sequence[Message], cancel: Event) -> None:
        """Read ahead, so that a later request which starts the same way is answered sooner.

        The last message is left open, as more words may follow.
        """

    def stream(self, request: Request) -> Generator[str, None, None]:
        """Give the answer piece by piece, and stop early once the request is cancelled."""

    def close(self) -> None:
        """Drop the cache."""


class LanguageModel(Protocol):
    """A model that any number of conversations share, each through its own `Chat`."""

    continues: bool
    """Whether it honours `Request.start`."""

    def chat(self, context_tokens: int | None = None, *, common: Sequence[Message] = ()) -> Chat:
        """Start a conversation. A job with short prompts can ask for a smaller cache.

        `common` is how every prompt starts. It holds nobody's words, so its cache may serve later chats.
        """

    def check(self) -> None:
        """Fail now if it cannot be used, rather than after the person has spoken."""

"""A finished turn, as every way in reports it."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from heartsay.dialogue.personas import Passage
from heartsay.dialogue.policy import Policy
from heartsay.llm import ToolCall
from heartsay.memory import Recalled
from heartsay.perception import Perception


def new_turn_id() -> str:
    """A random id for a turn."""
    return f"t{secrets.token_hex(6)}"


@dataclass(frozen=True)
class Timing:
    """Milliseconds from the last sample of the person's speech. None where there was no such audio."""

    first_audio: int | None = None
    first_llm_audio: int | None = None
    stages: Mapping[str, int] = field(default_factory=dict)
    """What `first_llm_audio` was spent on, in order: pause, asr, plan, llm, tts, and the wait for the turn's end.

    A typed turn has only plan and llm.
    """


@dataclass(frozen=True)
class TurnResult:
    """What was read, recalled, decided and said. `to_json` gives the turn object of docs/api.md."""

    perception: Perception
    memories: tuple[Recalled, ...]
    policy: Policy
    reply: str
    """What was said, or of an interrupted reply, what was heard."""
    session: str
    timing: Timing = field(default_factory=Timing)
    interrupted: bool = False
    objections: tuple[str, ...] = ()
    """The guard's rules that the LLM broke. None of those words are in the reply."""
    replaced: bool = False
    """Whether a written line stood in for the LLM's words."""
    error: str | None = None
    """Why the LLM gave no answer."""
    calls: tuple[ToolCall, ...] = ()
    """The tools that the calling program is to run, in place of a reply."""
    tool_error: str | None = None
    """Why the LLM could not choose among its tools."""
    too_long: bool = False
    """Whether its `max_tokens` cut the reply."""
    reply_id: str | None = None
    """By which the reply can be marked as helpful or not. None if it is not stored."""
    passages: tuple[Passage, ...] = ()
    """What the LLM was shown of the persona's documents."""
    id: str = field(default_factory=new_turn_id, compare=False)
    """What the person's words are stored under, if they are stored."""

    def to_json(self) -> dict[str, Any]:
        return self.perception.to_json() | {
            "memories": [memory.to_json() for memory in self.memories],
            "policy": self.policy.to_json(),
            "reply": self.reply,
            "session": self.session,
            "timing_ms": {
                "first_audio": self.timing.first_audio,
                "first_llm_audio": self.timing.first_llm_audio,
            },
            "interrupted": self.interrupted,
            "guard": {"objections": list(self.objections), "replaced": self.replaced},
            "error": self.error,
            "reply_id": self.reply_id,
            "passages": [asdict(each) for each in self.passages],
        }

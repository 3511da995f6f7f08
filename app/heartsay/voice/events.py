"""What a call tells whoever shows it: a page, or a room's clients."""

from dataclasses import dataclass
from typing import Literal

from heartsay.dialogue import Help

StateName = Literal["listening", "hearing", "thinking", "speaking"]
Doubt = Literal["unclear", "not_english"]
"""Why speech was not understood."""
Button = Literal["press", "release", "hands_free"]
"""What a client does with its push-to-talk button."""


@dataclass(frozen=True)
class StateChanged:
    """The call has entered one of the states that `states.py` describes."""

    state: StateName


@dataclass(frozen=True)
class Transcribed:
    """All of the person's turn so far, in place of the last one. Empty and final, it was not a turn after all."""

    text: str
    final: bool
    doubt: Doubt | None = None
    """Set if it was no turn because it was not understood. The person is then asked to repeat it."""
    id: str | None = None
    """What the client named a typed turn."""


@dataclass(frozen=True)
class ReplyClause:
    """A clause of the reply, as it is handed to the output. The finished turn says how much was heard."""

    text: str
    help: Help | None = None
    """Set if it says whom to call."""
    seconds: float | None = None
    """In a paced exercise, how long its audio lasts, with the silence after it."""
    cue: str | None = None
    """What the person is to do for that time: `in`, `out` or `notice`."""


CallEvent = StateChanged | Transcribed | ReplyClause

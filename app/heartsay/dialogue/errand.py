"""Something that Heartsay does itself for a turn, such as setting a reminder."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

from heartsay.dialogue.personas import Passage
from heartsay.dialogue.policy import Move
from heartsay.dialogue.tools import ToolResult


@dataclass(frozen=True)
class Answer:
    """What is said from a persona's documents, and the passage that it quotes, if any."""

    words: Generator[str, None, None]
    passages: tuple[Passage, ...]


@dataclass(frozen=True)
class Errand:
    """A written line, and the change that it tells of. Nothing changes until its turn is committed."""

    line: str
    commit: Callable[[str], None]
    """Makes the change, given the id of the person's turn."""
    move: Move | None = None
    """With one, the line is the whole reply. Without, it comes ahead of the reply."""
    changes: bool = False
    """Whether it must be committed even for a request that was sent again."""
    if_cut: Callable[[], None] | None = None
    """With one, it takes the place of `commit` unless the whole line was heard."""
    results: tuple[ToolResult, ...] = ()
    """With these, the LLM reports them in place of the line."""
    answer: Answer | None = None
    """With one, it follows the line in place of the ordinary reply."""

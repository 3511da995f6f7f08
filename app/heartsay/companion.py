"""The text turn and the memory, for another program."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from heartsay.config import Settings, load_settings
from heartsay.dialogue import Conversation, TurnResult
from heartsay.memory import Fact, Memory, Recalled
from heartsay.runtime import Runtime


class Companion:
    """One user's typed conversation with Heartsay. It loads no audio library and no torch."""

    def __init__(
        self, user: str | None = None, *, data_dir: Path | str | None = None, settings: Settings | None = None
    ) -> None:
        settings = settings or load_settings()
        if data_dir is not None:
            settings = settings.model_copy(update={"data_dir": Path(data_dir).expanduser()})
        self.user = settings.user if user is None else user
        self._runtime = Runtime(settings)
        self._conversation: Conversation | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def say(self, text: str, on_text: Callable[[str], None] | None = None) -> TurnResult:
        """Take a turn and store it. `on_text` gets each clause of the reply as soon as the guard has passed it."""
        self._conversation = self._conversation or self._runtime.conversation(self.user)
        return self._conversation.say(text, on_clause=(lambda clause: on_text(clause.text)) if on_text else None)

    def recall(self, query: str, k: int = 5) -> list[Recalled]:
        """The memories that a turn with these words would draw on, best first."""
        turn = self._runtime.perceiver.read(query)
        return self.memory.recall(self.user, turn.transcript, k=k, **turn.cues)

    def facts(self, *, history: bool = False) -> list[Fact]:
        """The facts known about the user: those that hold now, and with `history`, those that once did too.

        It first waits up to `extraction.exit_seconds` for the LLM to read what has just been said.
        """
        if self._conversation:
            self._conversation.profile.finish_extraction()
        return self.memory.facts(self.user, history=history)

    @property
    def memory(self) -> Memory:
        """The whole memory interface. Its methods take the user first."""
        return self._runtime.memory

    def close(self) -> None:
        """End the conversation and close the memory. A later `say` starts a new conversation."""
        conversation, self._conversation = self._conversation, None
        with self._runtime:
            if conversation:
                conversation.close()

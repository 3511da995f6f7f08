"""What the jobs that have a prompt of their own share."""

from collections.abc import Sequence
from contextlib import closing, suppress
from threading import Event

from heartsay.errors import HeartsayError
from heartsay.llm import Chat, LanguageModel, Message


class SideChat:
    """Asks the LLM in a chat of its own, so that the reply's cache stays valid."""

    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self._chat: Chat | None = None

    @property
    def passes(self) -> int:
        """As `Chat.passes`."""
        chat = self._chat
        return chat.passes if chat else 0

    def close(self) -> None:
        """Drop the cache."""
        if chat := self._chat:
            self._chat = None
            chat.close()

    def _read_ahead(self, common: Sequence[Message], context_tokens: int, cancel: Event) -> None:
        """If it fails, the first question reads them, or says why not."""
        with suppress(HeartsayError), closing(self._model.chat(context_tokens, common=common)) as chat:
            chat.prefill(common, cancel)

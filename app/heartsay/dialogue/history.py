"""The turns of a conversation that the LLM still sees, and the summary of those that it does not."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass

from heartsay.dialogue.background import Background, system_message
from heartsay.dialogue.prompt import words_in
from heartsay.llm import Chat, Message

# Room for an ordinary turn with its memories and a long reply. With less, the history is trimmed ahead of need.
NEXT_TURN_TOKENS = 480
# Trimming moves every token that is kept, so it is done rarely and keeps little.
KEPT_EXCHANGES = 3

Summarise = Callable[[Background, Sequence[str]], Background]
"""Gives the background once these turns of the person's have left the prompt."""


@dataclass(frozen=True)
class Exchange:
    """One turn of the person's, and its reply."""

    prompt: Message
    """The person's words with their notes, exactly as the LLM read them."""
    reply: str
    turn_id: str = ""


class History:
    """One conversation's background and exchanges, kept within the LLM's context."""

    def __init__(self, background: Background, chat: Chat, summarise: Summarise = lambda known, turns: known) -> None:
        self.background, self._chat, self._summarise = background, chat, summarise
        self.exchanges: tuple[Exchange, ...] = ()

    def messages(self, last: Message, *, skip: int = 0) -> list[Message]:
        """The whole prompt. Words that got no reply are joined to the next, as some servers need turns to alternate."""
        messages = [system_message(self.background)]
        unanswered = ""
        for exchange in self.exchanges[skip:]:
            unanswered += exchange.prompt.text
            if exchange.reply:
                messages += [Message("user", unanswered), Message("assistant", exchange.reply)]
                unanswered = ""
            else:
                unanswered += "\n"
        return [*messages, Message("user", unanswered + last.text)]

    def fitted(self, last: Message, spare_tokens: int) -> list[Message] | None:
        """The prompt with as much history as fits, or None if `last` alone is too long."""
        options = (self.messages(last, skip=skip) for skip in range(len(self.exchanges) + 1))
        return next((each for each in options if self._chat.fits(each, spare_tokens)), None)

    def ahead_of(self, exchange: Exchange) -> list[Message]:
        """How the next prompt will start if this exchange is added."""
        later = copy(self)
        later.add(exchange)
        return later.messages(Message("user", ""))

    def add(self, exchange: Exchange) -> None:
        self.exchanges += (exchange,)
        known, exchanges = self.background, self.exchanges
        for kept in range(min(KEPT_EXCHANGES, len(exchanges) - 1), -1, -1):
            if self._chat.fits(self.messages(Message("user", "")), NEXT_TURN_TOKENS):
                return
            dropped, self.exchanges = exchanges[: len(exchanges) - kept], exchanges[len(exchanges) - kept :]
            self.background = self._summarise(known, [words_in(each.prompt) for each in dropped])

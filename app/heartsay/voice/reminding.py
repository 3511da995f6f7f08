"""Gives a call's reminders as they fall due."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn

from heartsay.dialogue import Conversation
from heartsay.memory import Reminder
from heartsay.vocabulary import Risk
from heartsay.voice.playback import SpokenReply

# Another connection or process may set one, so the store itself is asked.
POLL_SECONDS = 1.0

Offer = Callable[[Conversation, str], Awaitable[SpokenReply | None]]
"""Starts to speak a line, if nobody is speaking and the call still has that conversation."""


class Reminding:
    """A reminder waits for a lull, and for a danger to pass. One that is spoken over is said once more."""

    def __init__(self, conversation: Callable[[], Conversation], offer: Offer) -> None:
        self._conversation, self._offer = conversation, offer
        self._speaking: tuple[SpokenReply, Conversation, Reminder] | None = None
        self._spoken_over: set[Reminder] = set()
        self.held = False
        """While it is set, none is given, as when the person cannot hear yet."""

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self.give_next()

    async def give_next(self) -> None:
        """Start to speak the first that is due, if there is one and the call is quiet."""
        conversation = self._conversation()
        if self.held or self._speaking or not (due := await asyncio.to_thread(_due, conversation)):
            return
        if reply := await self._offer(conversation, conversation.reminders.line(due[0])):
            self._speaking = reply, conversation, due[0]

    def ended(self, reply: SpokenReply, *, hanging_up: bool) -> None:
        """Take the end of any reply. A reminder that the end of the call cuts off waits for the next visit."""
        if not self._speaking or self._speaking[0] is not reply:
            return
        (_, conversation, reminder), self._speaking = self._speaking, None
        if not (reply.cut or reply.failed) or (reminder in self._spoken_over and not hanging_up):
            conversation.reminders.note_given(reminder)
        else:
            self._spoken_over.add(reminder)


def _due(conversation: Conversation) -> list[Reminder]:
    due = conversation.reminders.due()
    return due if due and conversation.concern.level is Risk.NONE else []

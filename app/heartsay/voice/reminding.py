"""Gives a call's reminders as they fall due, and says how its tools have ended."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from typing import NoReturn

from heartsay.dialogue import Conversation
from heartsay.memory import Reminder
from heartsay.vocabulary import Risk
from heartsay.voice.playback import SpokenReply

# Another connection or process may set one, so the store itself is asked.
POLL_SECONDS = 1.0
# Long enough for a roast.
AWAITED = timedelta(hours=2)

Offer = Callable[[str], SpokenReply | None]
"""Starts to speak a line, if nobody is speaking."""


class Reminding:
    """A reminder waits for a lull, and for a danger to pass. One that is spoken over is said once more."""

    def __init__(self, conversation: Callable[[], Conversation], offer: Offer) -> None:
        self._conversation, self._offer = conversation, offer
        self._speaking: tuple[SpokenReply, Conversation, Reminder] | None = None
        self._spoken_over: set[Reminder] = set()
        self.held = False
        """While it is set, none is given, as when the person cannot hear yet."""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Give reminders until the block ends."""

        async def poll() -> NoReturn:
            while True:
                await asyncio.sleep(POLL_SECONDS)
                await self.give_next()

        polling = asyncio.create_task(poll())
        try:
            yield
        finally:
            polling.cancel()
            await asyncio.gather(polling, return_exceptions=True)

    @property
    def is_awaited(self) -> bool:
        """Whether one is so near that a quiet call should stay open for it."""
        reminders = self._conversation().errands.reminders
        return reminders.next_due is not None and reminders.next_due - datetime.now(UTC) <= AWAITED

    async def give_next(self) -> None:
        """Start to speak the first that is due, if there is one and the call is quiet."""
        conversation = self._conversation()
        if (tools := conversation.errands.tools) and tools.outcomes:
            calm = await asyncio.to_thread(lambda: conversation.concern.level is Risk.NONE)
            if calm and conversation is self._conversation() and self._offer(tools.outcomes[0]):
                tools.outcomes.popleft()
            return
        if self.held or self._speaking or not (due := await asyncio.to_thread(_due, conversation)):
            return
        line = conversation.errands.reminders.line(due[0])
        if conversation is self._conversation() and (reply := self._offer(line)):
            self._speaking = reply, conversation, due[0]

    def ended(self, reply: SpokenReply, *, hanging_up: bool) -> None:
        """Take the end of any reply. A reminder that the end of the call cuts off waits for the next visit."""
        if not self._speaking or self._speaking[0] is not reply:
            return
        (_, conversation, reminder), self._speaking = self._speaking, None
        if not (reply.cut or reply.failed) or (reminder in self._spoken_over and not hanging_up):
            conversation.errands.reminders.note_given(reminder)
        else:
            self._spoken_over.add(reminder)


def _due(conversation: Conversation) -> list[Reminder]:
    due = conversation.errands.reminders.due()
    return due if due and conversation.concern.level is Risk.NONE else []

"""The calls in progress, for the server and the room worker alike: admission, time limits and shutdown."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Literal, Protocol

from heartsay.dialogue import Conversation

logger = logging.getLogger(__name__)

Ending = Literal["shutdown", "time_limit", "failed"]
OpenConversation = Callable[[str | None], Awaitable[Conversation]]
"""Opens a new conversation for a user, or with None, for a guest."""

POLL_SECONDS = 0.05
# A reservation holds its place for this long, which is enough for a room's first person to arrive.
RESERVED_SECONDS = 15.0


class SupervisedCall(Protocol):
    """The part of `Call` that a slot uses."""

    def is_idle(self) -> bool: ...

    async def switch(self, conversation: Conversation) -> None: ...


class CallSlot:
    """One call's place, which its holder releases on hanging up. `ending` says when the call must do so."""

    def __init__(self, user: str | None, seconds: float, clock: Callable[[], float]) -> None:
        self.user = user
        """None for a guest."""
        self._clock, self._deadline = clock, clock() + seconds
        self._ending: Ending | None = None
        self._attached: tuple[SupervisedCall, OpenConversation, Callable[[], None]] | None = None
        self._stale = False
        self._switching = asyncio.Lock()

    @property
    def ending(self) -> Ending | None:
        """Why the call must hang up, or None while it may go on."""
        return self._ending or ("time_limit" if self._clock() >= self._deadline else None)

    def end(self, reason: Ending) -> None:
        """Ask the call to hang up, from any thread. The first reason stands."""
        self._ending = self.ending or reason

    def is_idle(self) -> bool:
        """Whether hanging up now would cut nobody off."""
        return not self._attached or self._attached[0].is_idle()

    async def attach(
        self, call: SupervisedCall, reopen: OpenConversation, on_renewed: Callable[[], None] = lambda: None
    ) -> None:
        """Let `suspended` reach a call that has started. `on_renewed` is told of each new conversation after that."""
        async with self._switching:
            self._attached = call, reopen, on_renewed
            if self._stale:  # memory changed while the call was being set up
                await self._switch(self.user)

    def detach(self) -> None:
        """Let go of a call that has hung up."""
        self._attached = None

    @asynccontextmanager
    async def suspended(self) -> AsyncIterator[None]:
        """Make the call a guest's for the block, and give it a new conversation of its user's afterwards.

        Nothing of its old conversation is written once the block has begun. If a switch fails, the call is ended.
        """
        async with self._switching:
            self._stale = True
            await self._switch(None)
            try:
                yield
            finally:
                await self._switch(self.user)
                if self._attached:
                    _, _, on_renewed = self._attached
                    on_renewed()

    async def _switch(self, user: str | None) -> None:
        if not self._attached:
            return
        call, reopen, _ = self._attached
        try:
            await call.switch(await reopen(user))
        except Exception as error:
            # It must not go on with what was forgotten, nor as a guest without knowing.
            logger.warning("A call could not take up a change to memory (%s), and is ended.", type(error).__name__)
            self.end("failed")


class CallSupervisor:
    """Admits up to `max_calls` calls at once, of up to `max_seconds` each.

    Threads may share it, as each LiveKit room has its own. Only `suspended` must run on the calls' own event loop.
    """

    def __init__(
        self, max_calls: int, max_seconds: float = math.inf, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._max_calls, self._max_seconds, self._clock = max_calls, max_seconds, clock
        self._lock = threading.Lock()
        self._reserved: dict[str, float] = {}
        self.slots: tuple[CallSlot, ...] = ()
        """The calls in progress, oldest first."""
        self.draining = False
        """Once it is set, no call is admitted."""
        self.closed = False
        """Whether every call has been told to hang up."""

    @property
    def load(self) -> float:
        """The share of places that are taken or reserved, from 0 to 1."""
        with self._lock:
            return self._used() / self._max_calls

    def reserve(self, key: str) -> bool:
        """Hold a place for `RESERVED_SECONDS`, for an `admit` with this key. False if there is none."""
        with self._lock:
            if free := self._has_room():
                self._reserved[key] = self._clock() + RESERVED_SECONDS
            return free

    def admit(self, user: str | None = None, *, reservation: str = "") -> CallSlot | None:
        """Give a call a slot, which must be released. None when every place is taken, or while draining."""
        with self._lock:
            self._reserved.pop(reservation, None)
            if not self._has_room():
                return None
            self.slots += (slot := CallSlot(user, self._max_seconds, self._clock),)
            return slot

    def release(self, slot: CallSlot) -> None:
        """Free a slot's place. Doing so twice is harmless."""
        slot.detach()
        with self._lock:
            self.slots = tuple(each for each in self.slots if each is not slot)

    @asynccontextmanager
    async def suspended(self, user: str, but: CallSlot | None = None) -> AsyncIterator[None]:
        """`CallSlot.suspended` for each of the user's calls, for a change to their memory."""
        async with AsyncExitStack() as stack:
            # Oldest first, so that two changes take the slots' locks the same way round.
            for slot in self.slots:
                if slot.user == user and slot is not but:
                    await stack.enter_async_context(slot.suspended())
            yield

    async def drain(self, seconds: float, *, end_idle: bool) -> None:
        """Admit no more calls, give those in progress up to `seconds` to end, and then `close`.

        With `end_idle`, each is told to hang up as soon as its reply has been spoken.
        """
        self.draining, deadline = True, self._clock() + seconds
        while self.slots and not self.closed and self._clock() < deadline:
            for slot in self.slots:
                if end_idle and slot.is_idle():
                    slot.end("shutdown")
            await asyncio.sleep(POLL_SECONDS)
        self.close()

    def close(self) -> None:
        """Admit no more calls, and tell every call to hang up now. A signal handler may call it."""
        self.draining = self.closed = True
        for slot in self.slots:
            slot.end("shutdown")

    def _has_room(self) -> bool:
        return not self.draining and self._used() < self._max_calls

    def _used(self) -> int:
        now = self._clock()
        self._reserved = {key: until for key, until in self._reserved.items() if until > now}
        return len(self.slots) + len(self._reserved)

"""The calls in progress: how many there may be, and how a change to memory or a shutdown reaches them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from typing import Literal, Protocol

from heartsay.config import ServerSettings
from heartsay.dialogue import Conversation, TurnResult
from heartsay.server.errors import busy

logger = logging.getLogger(__name__)

Ending = Literal["shutdown", "time_limit", "failed"]
Opener = Callable[[str | None], Awaitable[Conversation]]

POLL_SECONDS = 0.05
# A call that was told to end gets this long to hang up and store its last turn.
HANG_UP_SECONDS = 35.0


class LiveCall(Protocol):
    """The part of `voice.call.Call` that the server steers."""

    def is_idle(self) -> bool: ...

    async def switch(self, conversation: Conversation) -> None: ...


class Seat:
    """One call's place on the server. `Hub.call_slot` explains its use."""

    def __init__(self, user: str | None, opener: Opener, on_turn: Callable[["Seat", TurnResult], None]) -> None:
        self.user = user
        """None for a guest."""
        self.ended = asyncio.Event()
        """Set when the server wants the call to hang up."""
        self.reason: Ending | None = None
        self._open, self._on_turn = opener, on_turn
        self._call: LiveCall | None = None
        self._on_renewed: Callable[[], None] | None = None
        self._stale = False
        self._changing = asyncio.Lock()

    async def attach(self, call: LiveCall, on_renewed: Callable[[], None] | None = None) -> None:
        """Register the started call. `on_renewed` is told when a change to memory gave it a new conversation."""
        async with self._changing:
            self._call, self._on_renewed = call, on_renewed
            if self._stale:  # memory changed while the call was being set up
                await self._switch(self.user)

    def observe(self, turn: TurnResult) -> None:
        """Count a finished turn. If it forgot something, the user's other conversations lose it too."""
        self._on_turn(self, turn)

    def end(self, reason: Ending) -> None:
        self.reason = self.reason or reason
        self.ended.set()

    def is_idle(self) -> bool:
        return not self._call or self._call.is_idle()

    def detach(self) -> None:
        self._call = self._on_renewed = None

    @asynccontextmanager
    async def set_aside(self) -> AsyncIterator[None]:
        """Meanwhile the call is a guest's, so that none of its old conversation is written after the change."""
        async with self._changing:
            self._stale = True
            await self._switch(None)
            try:
                yield
            finally:
                await self._switch(self.user)
                if self._on_renewed:
                    self._on_renewed()

    async def _switch(self, user: str | None) -> None:
        if not (call := self._call):
            return
        try:
            await call.switch(await self._open(user))
        except Exception as error:
            # It must not go on with what was forgotten, nor as a guest without knowing.
            logger.warning("A call could not take up a change to memory (%s), and is ended.", type(error).__name__)
            self.end("failed")


class Calls:
    def __init__(self, settings: ServerSettings, opener: Opener, on_turn: Callable[[Seat, TurnResult], None]) -> None:
        self._settings, self._open, self._on_turn = settings, opener, on_turn
        # In order, so that two changes take the seats' locks the same way round.
        self._seats: list[Seat] = []

    def __len__(self) -> int:
        return len(self._seats)

    @contextmanager
    def seat(self, user: str | None) -> Iterator[Seat]:
        if len(self._seats) >= self._settings.max_calls:
            raise busy("calls")
        seat = Seat(user, self._open, self._on_turn)
        timer = asyncio.get_running_loop().call_later(self._settings.max_call_minutes * 60, seat.end, "time_limit")
        self._seats.append(seat)
        try:
            yield seat
        finally:
            timer.cancel()
            seat.detach()
            self._seats.remove(seat)

    @asynccontextmanager
    async def set_aside(self, user: str, but: Seat | None = None) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for seat in [each for each in self._seats if each.user == user and each is not but]:
                await stack.enter_async_context(seat.set_aside())
            yield

    async def drain(self) -> None:
        """End each call once its reply is spoken, or when time is up, and wait for it to hang up."""
        for seconds, patient in ((self._settings.drain_seconds, True), (HANG_UP_SECONDS, False)):
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while self._seats:
                        for seat in self._seats:
                            if not patient or seat.is_idle():
                                seat.end("shutdown")
                        await asyncio.sleep(POLL_SECONDS)

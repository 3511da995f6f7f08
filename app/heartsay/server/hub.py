"""What every route shares."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from threading import Event
from typing import Annotated, Any, TypeVar

from fastapi import Depends
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from heartsay.dialogue import Conversation, Move, TurnResult
from heartsay.errors import StoreError
from heartsay.runtime import Runtime
from heartsay.server.access import SUBPROTOCOL, Access, Visitor
from heartsay.server.backlog import Backlog
from heartsay.server.calls import Calls, Seat
from heartsay.server.errors import Refusal, stopping
from heartsay.server.metrics import Metrics
from heartsay.server.pool import Pool
from heartsay.server.repeats import Asked
from heartsay.server.typed import Outcome, TypedConversation
from heartsay.vocabulary import Risk

T = TypeVar("T")

# How often conversations that have ended are looked for.
SWEEP_SECONDS = 60.0


class Hub:
    """`app.state.hub`, or `TheHub` as a route's parameter. Use it on the event loop only.

    Before a route under /v1/ runs, the gate has checked Host, Origin and the token. A `Refusal` that a route
    raises becomes an HTTP error, on a WebSocket too until it is accepted. A browser cannot read that error, so a
    voice route accepts first and sends the refusal's `code` and message itself:

        await socket.accept(hub.subprotocol(socket))
        user = hub.caller(socket, claimed)      # None for a guest
        with hub.call_slot(user) as seat:       # a Refusal when full or shutting down
            call = Call(await hub.conversation(user), ..., on_turn=seat.observe)
            async with call.connected(line):
                await seat.attach(call)
                ...                             # until the client leaves, or `seat.ended`

    A browser sends its token with `new WebSocket(url, ["heartsay", "heartsay.token." + token])`.
    """

    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.settings = runtime, runtime.settings.server
        self.access = Access(runtime.settings)
        self.metrics = Metrics()
        self.draining = False
        self._pool, self._backlog = Pool(runtime), Backlog(runtime)
        self._calls = Calls(self.settings, self.conversation, self._spoken)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._waited_for: dict[Event, str | None] = {}
        """What stops each typed turn's reply, and whose it is."""
        self.metrics.gauge("calls", "Calls in progress.", lambda: len(self._calls))
        self.metrics.gauge("conversations", "Open typed conversations.", lambda: len(self._pool))
        self.metrics.gauge("typed_turns", "Typed turns under way or waiting.", lambda: self._pool.turns)

    def visitor(self, connection: HTTPConnection) -> Visitor:
        visitor: Visitor = connection.state.visitor
        return visitor

    def admit(self, connection: HTTPConnection, user: str | None = None) -> str:
        """The user that a request acts as: the token's, else `user`, else the default. It counts against their rate.

        A token that is not `user`'s is refused.
        """
        return self.access.admit(connection, self.visitor(connection), user)

    def caller(self, connection: HTTPConnection, user: str | None = None) -> str | None:
        """As `admit`, but None for a guest: on a kiosk, or with a front end's token."""
        acting = self.admit(connection, user)
        return None if self.settings.kiosk or self.visitor(connection).shared else acting

    def subprotocol(self, socket: HTTPConnection) -> str | None:
        """What to accept a WebSocket with. It never echoes the token."""
        return SUBPROTOCOL if SUBPROTOCOL in (socket.scope.get("subprotocols") or ()) else None

    def check_length(self, text: str) -> None:
        if len(text) > (most := self.settings.max_text_chars):
            raise Refusal(400, "text_too_long", f"The text is over the limit of {most:,} characters: split it.")

    async def conversation(self, user: str | None) -> Conversation:
        """A new conversation, opened off the event loop. Without a user, a guest's."""
        return await run_in_threadpool(self.runtime.conversation, user, guest=user is None)

    @contextmanager
    def call_slot(self, user: str | None) -> Iterator[Seat]:
        """A place for one call, to be held until it has hung up."""
        if self.draining:
            raise stopping()
        with self._calls.seat(user) as seat, self._backlog.giving_way():
            try:
                yield seat
            finally:
                if user is not None:
                    self._backlog.add(user)

    def observe(self, turn: TurnResult) -> None:
        """Count a call's turn in the metrics. `Seat.observe` does this too."""
        self.metrics.observe(turn, "call", turn.timing.stages)

    def typed_turn(
        self, user: str | None, asked: Asked, on_clause: Callable[[str], None], gone: Event
    ) -> asyncio.Task[Outcome]:
        """Start a turn, which is finished and stored whatever becomes of its request."""
        if self.draining:
            raise stopping()
        return self._spawn(self._typed_turn(user, asked, on_clause, gone))

    @asynccontextmanager
    async def changing(self, user: str) -> AsyncIterator[None]:
        """For forgetting, erasing and consent: the user's conversations are stored before, and start afresh after."""
        async with self._pool.set_aside(user), self._calls.set_aside(user):
            yield
        self._backlog.drop_cache()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        usual = self.runtime.settings
        # The backlog draws the facts here, so no conversation holds its place to do that as it closes.
        extraction = usual.extraction.model_copy(update={"exit_seconds": 0})
        self.runtime.settings = usual.model_copy(update={"extraction": extraction})
        sweeping = asyncio.create_task(self._sweep())
        try:
            yield
        finally:
            sweeping.cancel()
            await self.drain()
            await self._pool.aclose()
            await self._backlog.aclose()
            self.runtime.settings = usual

    async def drain(self) -> None:
        """Take no new call or turn, and let those under way finish."""
        self.draining = True
        await self._calls.drain()
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def _typed_turn(
        self, user: str | None, asked: Asked, on_clause: Callable[[str], None], gone: Event
    ) -> Outcome:
        arrived = time.perf_counter()

        def answer(typed: TypedConversation) -> Outcome:
            waited = 1000 * (time.perf_counter() - arrived)
            outcome = typed.answer(asked, on_clause, gone)
            self.metrics.observe(outcome.turn, "typed", {"queue": waited} | outcome.stages_ms)
            return outcome

        ahead = [each for each, whose in self._waited_for.items() if whose == user and user is not None]
        self._waited_for[gone] = user
        try:
            # A danger does not wait behind a reply that the LLM is slow with.
            urgent = len(self._waited_for) > 1 and await run_in_threadpool(self._speaks_of_danger, asked.text)
            for each in ahead * urgent:
                each.set()
            with self._backlog.giving_way():
                outcome = await self._pool.take_turn(user, answer, urgent=urgent)
        finally:
            del self._waited_for[gone]
        if user is not None:
            if outcome.stored and not outcome.turn.error:
                self._backlog.add(user)
            if Move.FORGET in outcome.turn.policy.moves and not outcome.repeated:
                self._spawn(self._spread_forgetting(user, None))
            self._spawn(self._pool.trim())
        return outcome

    def _speaks_of_danger(self, text: str) -> bool:
        return self.runtime.perceiver.text.read(text).risk.level is not Risk.NONE

    def _spoken(self, seat: Seat, turn: TurnResult) -> None:
        self.observe(turn)
        if seat.user is not None and Move.FORGET in turn.policy.moves:
            self._spawn(self._spread_forgetting(seat.user, seat))

    async def _spread_forgetting(self, user: str, spoken_on: Seat | None) -> None:
        self._backlog.drop_cache()
        async with self._calls.set_aside(user, but=spoken_on):
            pass
        if spoken_on:
            with suppress(StoreError):  # its next turn notices the missing facts
                async with self._pool.set_aside(user):
                    pass

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            self._spawn(self._pool.trim())

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


async def hub_of(connection: HTTPConnection) -> Hub:
    hub: Hub = connection.app.state.hub
    return hub


TheHub = Annotated[Hub, Depends(hub_of)]

"""What every route shares: the runtime, authentication, metrics, calls and typed conversations."""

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
from heartsay.server.auth import SUBPROTOCOL, Authenticator, Identity
from heartsay.server.chat.pool import ConversationPool
from heartsay.server.chat.repeats import ChatTurn
from heartsay.server.chat.typed import Outcome, TypedConversation
from heartsay.server.deliveries import Deliveries
from heartsay.server.errors import Refusal, busy, stopping
from heartsay.server.kiosk import LlmWatch
from heartsay.server.metrics import Metrics
from heartsay.vocabulary import Risk
from heartsay.voice.supervisor import CallSlot, CallSupervisor

T = TypeVar("T")

# How often conversations that have ended are looked for.
SWEEP_SECONDS = 60.0
# A call that was told to end gets this long to hang up and store its last turn.
HANG_UP_SECONDS = 35.0
POLL_SECONDS = 0.05
# Transcriptions and speeches under way or waiting. A front end asks for a reply's sentences all at once.
AUDIO_JOBS = 16


class ServerState:
    """A route gets it by a parameter of type `AppState`. Use it on the event loop only.

    Before a route under /v1/ runs, the middleware has checked Host, Origin and the token. A `Refusal` that a route
    raises becomes an HTTP error. Making one raises `ConfigError` if the server would be open to others with no token.
    """

    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.settings = runtime, runtime.settings.server
        self.auth = Authenticator(runtime.settings)
        self.metrics = Metrics()
        self.pool = ConversationPool(runtime)
        self.calls = CallSupervisor(self.settings.max_calls, self.settings.max_call_minutes * 60)
        self.deliveries, self.llm_watch = Deliveries(), LlmWatch(runtime)
        self.importing: set[str] = set()
        """The users whose file is being imported."""
        self.audio_jobs = 0
        self._audio_turn = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._waited_for: dict[Event, str | None] = {}
        """What stops each typed turn's reply, and whose it is."""
        self.metrics.gauge("calls", "Calls in progress.", lambda: len(self.calls.slots))
        self.metrics.gauge("conversations", "Open typed conversations.", lambda: len(self.pool))
        self.metrics.gauge("typed_turns", "Typed turns under way or waiting.", lambda: self.pool.turns)

    def identity(self, connection: HTTPConnection) -> Identity:
        """Who the middleware found to be asking. Only routes under /v1/ and /metrics have one."""
        identity: Identity = connection.state.identity
        return identity

    def authorize(self, connection: HTTPConnection, user: str | None = None) -> str:
        """The user that a request acts as: see `Authenticator.authorize`."""
        return self.auth.authorize(connection, self.identity(connection), user)

    def caller(self, connection: HTTPConnection, user: str | None = None) -> str | None:
        """As `authorize`, but None for a guest: on a kiosk, or with a front end's token."""
        acting = self.authorize(connection, user)
        return None if self.settings.kiosk or self.identity(connection).shared else acting

    def subprotocol(self, socket: HTTPConnection) -> str | None:
        """What to accept a WebSocket with. It never echoes the token."""
        return SUBPROTOCOL if SUBPROTOCOL in (socket.scope.get("subprotocols") or ()) else None

    def check_length(self, text: str) -> None:
        """Raise a `Refusal` if the text is over `server.max_text_chars`."""
        if len(text) > (most := self.settings.max_text_chars):
            raise Refusal(400, "text_too_long", f"The text is over the limit of {most:,} characters: split it.")

    async def open_conversation(self, user: str | None, persona: str | None = None) -> Conversation:
        """A new conversation, opened off the event loop. Without a user, a guest's."""
        return await run_in_threadpool(self.runtime.conversation, user, guest=user is None, persona=persona)

    @contextmanager
    def call_slot(self, user: str | None) -> Iterator[CallSlot]:
        """Hold a place for one call, until it has hung up. Raises a `Refusal` when full or shutting down."""
        if not (slot := self.calls.admit(user)):
            raise stopping() if self.calls.draining else busy("calls")
        try:
            yield slot
        finally:
            self.calls.release(slot)

    def observe(self, slot: CallSlot, turn: TurnResult) -> None:
        """Count a call's finished turn. If it forgot something, the user's other conversations lose that too."""
        self.metrics.observe(turn, "call", turn.timing.stages)
        if slot.user is not None and Move.FORGET in turn.policy.moves:
            self.spawn(self._spread_forgetting(slot.user, slot))

    def typed_turn(
        self, user: str | None, asked: ChatTurn, on_clause: Callable[[str], None], gone: Event
    ) -> asyncio.Task[Outcome]:
        """Start a turn for `user`, or a guest. It is finished and stored whatever becomes of its request.

        `on_clause` is called on another thread. Set `gone` when the client leaves. A `Refusal` comes at once if the
        server is shutting down, and from the task if too many turns are waiting.
        """
        if self.calls.draining:
            raise stopping()
        return self.spawn(self._typed_turn(user, asked, on_clause, gone))

    async def audio_job(self, job: Callable[[], T]) -> T:
        """Run a transcription or a speech on a thread, one at a time, as each takes every core.

        Raises a `Refusal` if too many are waiting, or the server is shutting down.
        """
        if self.calls.draining:
            raise stopping()
        if self.audio_jobs >= AUDIO_JOBS:
            raise busy("audio requests")
        self.audio_jobs += 1
        try:
            async with self._audio_turn:
                with self.runtime.extraction.giving_way():
                    return await run_in_threadpool(job)
        finally:
            self.audio_jobs -= 1

    @asynccontextmanager
    async def changing_memory(self, user: str) -> AsyncIterator[None]:
        """For forgetting, erasing and consent: the user's conversations are stored before, and start afresh after."""
        async with self.pool.suspended(user), self.calls.suspended(user):
            yield
        self.runtime.extraction.drop_cache()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The app's lifespan. At its end, calls and turns are drained and every conversation is closed."""
        usual = self.runtime.settings
        # Extraction outlives a conversation here, so none holds its place to wait for that as it closes.
        extraction = usual.extraction.model_copy(update={"exit_seconds": 0})
        self.runtime.settings = usual.model_copy(update={"extraction": extraction})
        sweeping = asyncio.create_task(self._sweep())
        try:
            yield
        finally:
            sweeping.cancel()
            await self.drain()
            await self.pool.aclose()
            self.runtime.settings = usual

    async def drain(self) -> None:
        """Take no new call or turn, and let those under way finish."""
        await self.calls.drain(self.settings.drain_seconds, end_idle=True)
        deadline = time.monotonic() + HANG_UP_SECONDS
        while self.calls.slots and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def _typed_turn(
        self, user: str | None, asked: ChatTurn, on_clause: Callable[[str], None], gone: Event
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
            with self.runtime.extraction.giving_way(user):
                outcome = await self.pool.take_turn(user, answer, urgent=urgent)
        finally:
            del self._waited_for[gone]
        if user is not None:
            if Move.FORGET in outcome.turn.policy.moves and not outcome.repeated:
                self.spawn(self._spread_forgetting(user, None))
            self.spawn(self.pool.trim())
        return outcome

    def _speaks_of_danger(self, text: str) -> bool:
        return self.runtime.perceiver.text.read(text).risk.level is not Risk.NONE

    async def _spread_forgetting(self, user: str, spoken_on: CallSlot | None) -> None:
        self.runtime.extraction.drop_cache()
        async with self.calls.suspended(user, but=spoken_on):
            pass
        if spoken_on:
            with suppress(StoreError):  # its next turn notices the missing facts
                async with self.pool.suspended(user):
                    pass

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            self.spawn(self.pool.trim())

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start work that outlives its request, and that shutting down waits for."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


async def _state_of(connection: HTTPConnection) -> ServerState:
    state: ServerState = connection.app.state.server
    return state


AppState = Annotated[ServerState, Depends(_state_of)]
"""The type of a route's parameter that is given the `ServerState`."""

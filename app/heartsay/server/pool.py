"""The typed conversations that stay open between requests, and the threads that take their turns."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from starlette.concurrency import run_in_threadpool

from heartsay.errors import StoreError
from heartsay.runtime import Runtime
from heartsay.server.errors import BUSY_SECONDS, Refusal, busy
from heartsay.server.typed import TypedConversation

logger = logging.getLogger(__name__)
T = TypeVar("T")

# The embedded LLM uses every core for one turn: a second only overlaps its reading of memory and its writes.
EMBEDDED_WORKERS, ENDPOINT_WORKERS = 2, 32
# The embedded index keeps 16 users' shards open. With more turns than that at once, each would load its own thrice.
EMBEDDED_INDEX_WORKERS = 12
# With more turns waiting than this, the last would wait for about a minute.
EMBEDDED_TURNS, ENDPOINT_TURNS = 16, 512
# Nobody types this many messages ahead of the replies.
TURNS_PER_USER = 8
# Kept for turns that speak of a danger, whose first reply needs no LLM.
URGENT_WORKERS, URGENT_TURNS = 2, 8
# By then the dialogue has ended the conversation itself.
IDLE_SECONDS = 30 * 60


@dataclass
class _Place:
    typed: TypedConversation
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    wanted: int = 0
    """How many requests hold `turn`, or wait for it."""
    running: bool = False
    warm: bool = False
    """Whether it may hold an LLM cache."""
    used_at: float = 0


class Pool:
    """One conversation for each user, and one turn at a time in it.

    A conversation is small but for its LLM cache, so many stay open and only the latest few keep a cache.
    """

    def __init__(self, runtime: Runtime, clock: Callable[[], float] = time.monotonic) -> None:
        self._runtime, self._settings, self._clock = runtime, runtime.settings.server, clock
        embedded = runtime.settings.llm.base_url is None
        workers = min(EMBEDDED_WORKERS, self._settings.warm_conversations) if embedded else ENDPOINT_WORKERS
        workers = workers if runtime.settings.memory.qdrant_url else min(workers, EMBEDDED_INDEX_WORKERS)
        self._max_turns = self._settings.max_typed_turns or (EMBEDDED_TURNS if embedded else ENDPOINT_TURNS)
        self._threads = ThreadPoolExecutor(workers + URGENT_WORKERS, "heartsay-typed")
        self._free_threads, self._urgent_threads = asyncio.Semaphore(workers), asyncio.Semaphore(URGENT_WORKERS)
        self._places: OrderedDict[object, _Place] = OrderedDict()
        self._trimming = asyncio.Lock()
        self.turns = 0
        """Under way, or waiting."""

    def __len__(self) -> int:
        return sum(place.typed.is_open for place in self._places.values())

    async def take_turn(self, user: str | None, job: Callable[[TypedConversation], T], *, urgent: bool = False) -> T:
        """Run `job` on a thread, after the user's earlier turns. A guest's conversation lasts for this one job.

        An `urgent` turn has places and threads that no other can take.
        """
        spare = URGENT_TURNS * urgent
        if self.turns >= self._max_turns + spare:
            raise busy("typed turns")
        if user in self._places and self._places[user].wanted >= TURNS_PER_USER + spare:
            message = f"This user has {TURNS_PER_USER} turns waiting: wait for their replies."
            raise Refusal(429, "too_many_turns", message, retry_after=BUSY_SECONDS)
        self.turns += 1
        try:
            with self._wanting(user) as place:
                async with place.turn, self._urgent_threads if urgent else self._free_threads:
                    place.running = place.warm = True
                    try:
                        return await asyncio.wrap_future(self._threads.submit(_run, job, place.typed, self._cooled()))
                    finally:
                        place.running = False
        finally:
            self.turns -= 1

    @asynccontextmanager
    async def set_aside(self, user: str) -> AsyncIterator[None]:
        """Close the user's conversation with its writes stored, and hold their next turn meanwhile."""
        with self._wanting(user) as place:
            async with place.turn:
                await run_in_threadpool(place.typed.close)
                yield

    async def trim(self) -> None:
        """Close the conversations that have ended, and the least recent of those over the limit."""
        async with self._trimming:  # two at once would each close one, for one too many
            await self._trim()

    async def _trim(self) -> None:
        for key, place in list(self._places.items()):
            if len(self) <= self._settings.max_conversations and self._clock() - place.used_at < IDLE_SECONDS:
                return
            # One whose writes wait for a store that is down is kept, so that they are not lost.
            if isinstance(key, str) and not place.wanted and not place.typed.failing:
                try:
                    async with self.set_aside(key):
                        pass
                except StoreError as error:
                    logger.warning("%s", error)

    async def aclose(self) -> None:
        async def close(place: _Place) -> None:
            async with place.turn:
                try:
                    await run_in_threadpool(place.typed.close, for_good=True)
                except StoreError as error:
                    logger.error("%s", error)

        await asyncio.gather(*map(close, list(self._places.values())))
        await asyncio.to_thread(self._threads.shutdown)

    @contextmanager
    def _wanting(self, user: str | None) -> Iterator[_Place]:
        key = object() if user is None else user
        if key not in self._places:
            self._places[key] = _Place(TypedConversation(self._runtime, user))
        place = self._places[key]
        self._places.move_to_end(key)
        place.wanted, place.used_at = place.wanted + 1, self._clock()
        try:
            yield place
        finally:
            place.wanted -= 1
            if not place.wanted and not place.typed.is_open:
                del self._places[key]

    def _cooled(self) -> list[TypedConversation]:
        """Those that must now give up their cache."""
        warm = [place for place in self._places.values() if place.warm]
        over = max(len(warm) - self._settings.warm_conversations, 0)
        cooled = [each for each in warm if not each.running][:over]
        for place in cooled:
            place.warm = False
        return [place.typed for place in cooled]


def _run(job: Callable[[TypedConversation], T], typed: TypedConversation, cooled: list[TypedConversation]) -> T:
    for each in cooled:
        each.drop_cache()
    return job(typed)

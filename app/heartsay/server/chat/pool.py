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
from heartsay.server.chat.typed import TypedConversation
from heartsay.server.errors import BUSY_SECONDS, Refusal, busy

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
class _Entry:
    typed: TypedConversation
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    wanted: int = 0
    """How many requests hold `turn`, or wait for it."""
    running: bool = False
    warm: bool = False
    """Whether it may hold an LLM cache."""
    used_at: float = 0


class ConversationPool:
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
        self._entries: OrderedDict[object, _Entry] = OrderedDict()
        self._trimming = asyncio.Lock()
        self.turns = 0
        """Under way, or waiting."""

    def __len__(self) -> int:
        return sum(entry.typed.is_open for entry in self._entries.values())

    def waiting(self, user: str) -> int:
        """How many turns and changes hold the user's conversation, or wait for it."""
        return self._entries[user].wanted if user in self._entries else 0

    async def take_turn(self, user: str | None, job: Callable[[TypedConversation], T], *, urgent: bool = False) -> T:
        """Run `job` on a thread, after the user's earlier turns. A guest's conversation lasts for this one job.

        An `urgent` turn has places and threads that no other can take. Raises a `Refusal` if too many are waiting.
        """
        spare = URGENT_TURNS * urgent
        if self.turns >= self._max_turns + spare:
            raise busy("typed turns")
        if user is not None and self.waiting(user) >= TURNS_PER_USER + spare:
            message = f"This user has {TURNS_PER_USER} turns waiting: wait for their replies."
            raise Refusal(429, "too_many_turns", message, retry_after=BUSY_SECONDS)
        self.turns += 1
        try:
            with self._wanting(user) as entry:
                async with entry.turn, self._urgent_threads if urgent else self._free_threads:
                    entry.running = entry.warm = True
                    try:
                        return await asyncio.wrap_future(self._threads.submit(_run, job, entry.typed, self._cooled()))
                    finally:
                        entry.running = False
        finally:
            self.turns -= 1

    @asynccontextmanager
    async def suspended(self, user: str) -> AsyncIterator[None]:
        """Close the user's conversation with its writes stored, and hold their next turn meanwhile."""
        with self._wanting(user) as entry:
            async with entry.turn:
                await run_in_threadpool(entry.typed.close)
                yield

    async def trim(self) -> None:
        """Close the conversations that have ended, and the least recent of those over the limit."""
        async with self._trimming:  # two at once would each close one, for one too many
            await self._trim()

    async def _trim(self) -> None:
        for key, entry in list(self._entries.items()):
            if len(self) <= self._settings.max_conversations and self._clock() - entry.used_at < IDLE_SECONDS:
                return
            # One whose writes wait for a store that is down is kept, so that they are not lost.
            if isinstance(key, str) and not entry.wanted and not entry.typed.failing:
                try:
                    async with self.suspended(key):
                        pass
                except StoreError as error:
                    logger.warning("%s", error)

    async def aclose(self) -> None:
        """Close every conversation, after its turn under way."""

        async def close(entry: _Entry) -> None:
            async with entry.turn:
                try:
                    await run_in_threadpool(entry.typed.close, for_good=True)
                except StoreError as error:
                    logger.error("%s", error)

        await asyncio.gather(*map(close, list(self._entries.values())))
        await asyncio.to_thread(self._threads.shutdown)

    @contextmanager
    def _wanting(self, user: str | None) -> Iterator[_Entry]:
        key = object() if user is None else user
        if key not in self._entries:
            self._entries[key] = _Entry(TypedConversation(self._runtime, user))
        entry = self._entries[key]
        self._entries.move_to_end(key)
        entry.wanted, entry.used_at = entry.wanted + 1, self._clock()
        try:
            yield entry
        finally:
            entry.wanted -= 1
            if not entry.wanted and not entry.typed.is_open:
                del self._entries[key]

    def _cooled(self) -> list[TypedConversation]:
        """Those that must now give up their cache."""
        warm = [entry for entry in self._entries.values() if entry.warm]
        over = max(len(warm) - self._settings.warm_conversations, 0)
        cooled = [each for each in warm if not each.running][:over]
        for entry in cooled:
            entry.warm = False
        return [entry.typed for entry in cooled]


def _run(job: Callable[[TypedConversation], T], typed: TypedConversation, cooled: list[TypedConversation]) -> T:
    for each in cooled:
        each.drop_cache()
    return job(typed)

"""Draws facts from everyone's stored turns, with one LLM cache in all, while no turn needs the cores."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from threading import Event

from heartsay.dialogue.consent import read_consent
from heartsay.errors import HeartsayError
from heartsay.llm import Cancel
from heartsay.memory import Extractor
from heartsay.runtime import Runtime

logger = logging.getLogger(__name__)


class Backlog:
    """What it leaves undone stays in the store, and is taken up after that user's next turn."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        settings = runtime.settings
        self._enabled = settings.extraction.enabled and settings.consent.memory
        self._shares_cores = settings.llm.base_url is None
        self._worker = ThreadPoolExecutor(1, "heartsay-backlog")
        self._users: dict[str, None] = {}
        self._busy = 0
        self._stop = Event()
        self._task: asyncio.Task[None] | None = None

    def add(self, user: str) -> None:
        """Queue a user whose stored turns may hold new facts."""
        if self._enabled:
            self._users[user] = None
            self._resume()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hold extraction for a turn or a call, unless the LLM is on another server."""
        self._busy += self._shares_cores
        if self._busy:
            self._stop.set()
        try:
            yield
        finally:
            self._busy -= self._shares_cores
            self._resume()

    def drop_cache(self) -> None:
        """The cache holds the last clause that was read, which may just have been forgotten."""
        if self._enabled:
            self._stop.set()
            self._worker.submit(lambda: self._extractor.close())

    async def aclose(self) -> None:
        """Stop for good, and wait for the step under way."""
        self._enabled = False
        self._users.clear()
        self._stop.set()
        await asyncio.to_thread(self._worker.shutdown)

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self._runtime.memory, self._runtime.llm)

    def _resume(self) -> None:
        if self._users and not self._busy and (not self._task or self._task.done()):
            self._task = asyncio.create_task(self._work())

    async def _work(self) -> None:
        while self._users and not self._busy:
            # One turn each, in rotation, so that a large import holds nobody else up.
            del self._users[user := next(iter(self._users))]
            stop = self._stop = Cancel()
            more = await asyncio.wrap_future(self._worker.submit(self._step, user, stop))
            if self._enabled and (more or stop.is_set()):
                self._users[user] = None

    def _step(self, user: str, stop: Event) -> bool:
        try:
            return read_consent(self._runtime.memory, user).memory and self._extractor.step(user, stop)
        except HeartsayError:
            return False  # a store that is down is reported by the turns' own writes
        except Exception as error:
            logger.error("Drawing facts failed with %s.", type(error).__name__)
            return False

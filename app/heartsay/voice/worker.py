"""A thread that does a call's jobs in order, and is replaced if one of them hangs."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, TypeVar

logger = logging.getLogger(__name__)
T = TypeVar("T")

# The watchdog looks this many times within one time limit.
LOOKS = 10


class HungError(Exception):
    """A job made no progress in its time, and was left behind."""


class Worker:
    """Runs jobs one at a time, in order, on a thread. Use it from the event loop that made it.

    A job that makes no progress for `seconds` fails with `HungError`, after `on_hang` is called. A running model cannot
    be stopped, so that job keeps its thread, and the jobs after it get a new one.
    """

    def __init__(
        self, name: str, seconds: float, on_hang: Callable[[], None] = lambda: None, pulse: Callable[[], int] = int
    ) -> None:
        """`pulse` gives a number that changes while a job is getting on."""
        self._name, self._seconds, self._on_hang, self._pulse = name, seconds, on_hang, pulse
        self._loop = asyncio.get_running_loop()
        self._jobs: deque[tuple[Callable[[], Any], Future[Any], bool]] = deque()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._watched: Future[Any] | None = None
        self._progress = 0
        self._watchdog: asyncio.TimerHandle | None = None
        self._closed = False

    def run(self, job: Callable[[], T], *, watched: bool = True) -> asyncio.Future[T]:
        """Queue a job, and give its result or error. Unless `watched`, it has no time limit.

        Raises `RuntimeError` after `close`.
        """
        future: Future[T] = Future()
        with self._changed:
            if self._closed:
                raise RuntimeError("The call has ended.")
            self._jobs.append((job, future, watched))
            self._changed.notify()
            if not self._thread:
                self._start()
        if not self._watchdog:
            self._look(self._progress + self._pulse(), 0)
        return asyncio.wrap_future(future, loop=self._loop)

    def submit(self, job: Callable[[], object]) -> asyncio.Future[None]:
        """Run a job whose failure does not matter. It is done even if nobody goes on waiting for it."""
        over: asyncio.Future[None] = self._loop.create_future()

        def finish(work: asyncio.Future[object]) -> None:
            if not work.cancelled() and (error := work.exception()):
                logger.debug("A job between turns failed with %s.", type(error).__name__)
            if not over.done():
                over.set_result(None)

        self.run(job).add_done_callback(finish)
        return over

    def progressed(self) -> None:
        """Say that the running job is alive, which gives it its whole time again."""
        self._progress += 1

    def close(self) -> None:
        """Drop the jobs that have not started, and wait for the thread if it is idle."""
        if self._watchdog:
            self._watchdog.cancel()
        with self._changed:
            self._closed = True
            while self._jobs:
                self._jobs.pop()[1].cancel()
            self._changed.notify()
            idle = self._watched is None
        if self._thread and idle:
            self._thread.join(self._seconds)

    def _start(self) -> None:
        self._thread = threading.Thread(target=self._work, name=self._name, daemon=True)
        self._thread.start()

    def _work(self) -> None:
        while self._step():
            pass

    def _step(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closed)
            if self._closed:
                return False
            job, future, watched = self._jobs.popleft()
            if not future.set_running_or_notify_cancel():
                return True
            self._watched = future if watched else None
            self._progress += 1
        result, failure = None, None
        try:
            result = job()
        except Exception as error:
            failure = error
        with self._changed:
            if self._thread is not threading.current_thread():
                return False
            self._watched = None
        with suppress(InvalidStateError):
            future.set_exception(failure) if failure else future.set_result(result)
        return True

    def _look(self, progress: int, still: int) -> None:
        """Counting looks, not seconds, keeps a machine that slept from finding every job hung."""
        with self._changed:
            now = self._progress + self._pulse()
            still = still + 1 if self._watched and progress == now else 0
            if self._watched and still >= LOOKS:
                logger.error("A stage made no progress for %g s, and was left: run `heartsay doctor`.", self._seconds)
                hung, self._watched = self._watched, None
                self._on_hang()
                hung.set_exception(HungError("it hung"))
                self._start()
        self._watchdog = self._loop.call_later(self._seconds / LOOKS, self._look, now, still)

"""Writes to memory, off the hot path and in order. A store that fails loses nothing while the process lives."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from heartsay.errors import StoreError

logger = logging.getLogger(__name__)

RETRY_SECONDS = 2.0
# At exit, a slow store gets this long.
CLOSE_SECONDS = 30.0


class Recorder:
    """A queue of writes on its own thread. One that raises `StoreError` is retried, and holds up those behind it."""

    def __init__(self, retry_seconds: float = RETRY_SECONDS) -> None:
        self._retry_seconds = retry_seconds
        self._waiting: deque[Callable[[], object]] = deque()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._failure: StoreError | None = None
        self._closed = False

    def submit(self, write: Callable[[], object]) -> None:
        """Queue a write, and return at once. It may run more than once."""
        with self._changed:
            self._waiting.append(write)
            if not self._thread:
                self._thread = threading.Thread(target=self._work, name="heartsay-recorder", daemon=True)
                self._thread.start()

    @property
    def failing(self) -> bool:
        """Whether the store refused the latest write."""
        return self._failure is not None

    def wait(self, seconds: float) -> bool:
        """Wait until everything is stored, and say whether it is. A store that is down is not waited for."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting or self._failure, seconds)
            return not self._waiting

    def close(self) -> None:
        """Try what is left once more, and say if it is lost."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._thread, CLOSE_SECONDS)
            if self._waiting:
                cause = self._failure or "The store is too slow: check it."
                raise StoreError(
                    f"The last {len(self._waiting)} writes to memory are lost, "
                    f"except what the user said, which is stored at the next start. {cause}"
                )

    def _work(self) -> None:
        while True:
            with self._changed:
                last_try = self._closed
            failure = self._attempt(self._waiting[0])
            with self._changed:
                if failure and not self._failure:
                    logger.warning("%s What is said meanwhile will be stored once that is fixed.", failure)
                self._failure = failure
                if not failure:
                    self._waiting.popleft()
                self._changed.notify_all()
                if not self._waiting or (failure and last_try):
                    self._thread = None
                    return
                if failure:
                    self._changed.wait_for(lambda: self._closed, self._retry_seconds)

    @staticmethod
    def _attempt(write: Callable[[], object]) -> StoreError | None:
        try:
            write()
        except StoreError as error:
            return error
        except Exception as error:
            # Trying again would not help. The message may quote the turn, so only the type is logged.
            logger.error("A write to memory failed with %s, and is dropped.", type(error).__name__)
        return None

"""Failing fast while a server is away, so that only the first call waits for a time-out."""

import threading
from collections.abc import Callable
from contextlib import suppress

from heartsay.errors import StoreError

# A server that is back answers within this, and a turn can spare it.
GRACE_SECONDS = 0.25


class Outage:
    """Remembers that a server is away, and asks it in the background whether it is back."""

    def __init__(self, ping: Callable[[], object]) -> None:
        self._ping = ping
        self._message: str | None = None
        self._asking = threading.Lock()

    def begin(self, message: str) -> StoreError:
        """Note that the server is away, and give the error to raise."""
        self._message = message
        return StoreError(message)

    def check(self) -> None:
        """Raise the outage's error, unless there is none or the server is back."""
        if self._message and self._asking.acquire(blocking=False):
            asker = threading.Thread(target=self._ask, name="heartsay-outage", daemon=True)
            asker.start()
            asker.join(GRACE_SECONDS)
        if message := self._message:
            raise StoreError(message)

    def _ask(self) -> None:
        try:
            with suppress(Exception):  # any failure means that it is still away
                self._ping()
                self._message = None
        finally:
            self._asking.release()

"""How many calls a worker has, and whether it takes more. Every room's thread shares one."""

import threading
import time
from collections.abc import Callable

# A room that has been accepted keeps a place for this long, until its first person is seated.
EXPECTED_SECONDS = 15.0


class Capacity:
    def __init__(self, most: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._most, self._clock = most, clock
        self._lock = threading.Lock()
        self._calls = 0
        self._expected: dict[str, float] = {}
        self.draining = threading.Event()
        """No new call is taken."""
        self.closing = threading.Event()
        """Calls are to say goodbye."""

    @property
    def calls(self) -> int:
        return self._calls

    @property
    def share_used(self) -> float:
        with self._lock:
            return self._used() / self._most

    def expect(self, job: str) -> bool:
        """Keep a place for a room's first call, if there is one."""
        with self._lock:
            if free := self._has_room():
                self._expected[job] = self._clock() + EXPECTED_SECONDS
            return free

    def take(self, job: str) -> bool:
        with self._lock:
            self._expected.pop(job, None)
            if free := self._has_room():
                self._calls += 1
            return free

    def release(self) -> None:
        with self._lock:
            self._calls -= 1

    def _has_room(self) -> bool:
        return not self.draining.is_set() and self._used() < self._most

    def _used(self) -> int:
        now = self._clock()
        self._expected = {job: until for job, until in self._expected.items() if until > now}
        return self._calls + len(self._expected)

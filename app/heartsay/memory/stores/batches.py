"""A long run of writes, cut into transactions short enough for a conversation to get in between."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

from heartsay.memory.stores.record import Record, UserRecord

T = TypeVar("T")

# About the longest that another writer waits.
HOLD_SECONDS = 0.5
# SQLite has no queue: a waiting writer looks again every 0.1 s, and would miss a shorter gap.
PAUSE_SECONDS = 0.12


class Batches:
    """Writes to one user's record. Others may change it between any two steps, so each step reads what it needs."""

    def __init__(self, record: Record, user: str) -> None:
        self._record, self._user = record, user
        self._held = 0.0

    def write(
        self, items: Iterable[T], step: Callable[[UserRecord, T], object], done: Callable[[int], None] | None = None
    ) -> None:
        """Take a step for each item, in order. `done` is told how many are committed."""
        pending = deque(items)
        total = len(pending)
        while pending:
            if self._held >= HOLD_SECONDS:
                time.sleep(PAUSE_SECONDS)
                self._held = 0.0
            with self._record.writing(self._user) as record:
                began = time.monotonic() - self._held
                step(record, pending.popleft())
                while pending and time.monotonic() - began < HOLD_SECONDS:
                    step(record, pending.popleft())
            self._held = time.monotonic() - began
            if done:
                done(total - len(pending))

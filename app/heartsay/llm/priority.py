"""Background work gives way to every conversation that shares the model, and not only to its own."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

from heartsay.llm.interface import Cancel

# A live turn leaves the LLM for less than this at a time, to transcribe or to synthesise.
QUIET_SECONDS = 0.8
LOOK_SECONDS = 0.05


class Priority:
    """Holds back background passes while a live one runs, and for `QUIET_SECONDS` after."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._live: set[object] = set()
        self._free_at = 0.0

    @contextmanager
    def turn(self, cancel: Event) -> Iterator[None]:
        """Around one pass. A background pass first waits until the model is free, or until it is cancelled."""
        if isinstance(cancel, Cancel) and cancel.background:
            while (self._live or self._clock() < self._free_at) and not cancel.wait(LOOK_SECONDS):
                pass
            yield
            return
        self._live.add(this := object())
        try:
            yield
        finally:
            self._free_at = self._clock() + QUIET_SECONDS
            self._live.remove(this)

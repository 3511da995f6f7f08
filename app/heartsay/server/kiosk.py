"""What lets a kiosk start before its services, and outlive them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from heartsay.config import MemorySettings
from heartsay.errors import HeartsayError
from heartsay.memory import Memory
from heartsay.runtime import Runtime

logger = logging.getLogger(__name__)

# However many screens ask, the LLM's server is asked at most this often.
CHECK_SECONDS = 2.0


@contextmanager
def without_stores(runtime: Runtime) -> Iterator[None]:
    """Give the runtime an empty memory. Guests have none, so a kiosk need not wait for a database, nor fail with it."""
    with TemporaryDirectory(prefix="heartsay-kiosk-") as folder:
        settings, feel = MemorySettings(timezone=runtime.settings.memory.timezone), runtime.perceiver.feeling
        runtime.memory = Memory.open(Path(folder), runtime.encoder, settings, feel=feel, judge=runtime.judge)
        try:
            yield
        finally:
            runtime.close()


class LlmWatch:
    """Whether the LLM answers. Each change is logged, with its cause. Safe to share between threads."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._checking = runtime, threading.Lock()
        self._answers, self._checked_at = True, -CHECK_SECONDS

    def answers(self) -> bool:
        """Ask the LLM's server, unless that was just done or is being done."""
        if time.monotonic() - self._checked_at >= CHECK_SECONDS and self._checking.acquire(blocking=False):
            try:
                self._runtime.llm.check()
            except HeartsayError as error:
                if self._answers:
                    logger.warning("%s Waiting for it.", error)
                self._answers = False
            else:
                if not self._answers:
                    logger.info("The LLM answers now.")
                self._answers = True
            finally:
                self._checked_at = time.monotonic()
                self._checking.release()
        return self._answers

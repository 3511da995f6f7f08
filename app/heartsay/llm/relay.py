"""Reads a stream that may block on a thread of its own, so that whoever waits for it can give up at once."""

import time
from collections.abc import Generator
from contextlib import closing
from queue import Empty, SimpleQueue
from threading import Event, Semaphore, Thread
from typing import TypeVar

T = TypeVar("T")
POLL_SECONDS = 0.02
# A reader that is blocked for longer is left to close the stream when it wakes.
HANG_UP_SECONDS = 0.1


def relayed(items: Generator[T, None, None], cancel: Event, patience: float | None) -> Generator[T, None, None]:
    """The `items`, each read only when it is wanted. Silence past `patience` is a `TimeoutError`."""
    arrived: SimpleQueue[tuple[T] | Exception | None] = SimpleQueue()
    unwanted, taken = Event(), Semaphore(0)

    def work() -> None:
        try:
            with closing(items):
                for item in items:
                    arrived.put((item,))
                    taken.acquire()
                    if unwanted.is_set():
                        break
        except Exception as error:
            arrived.put(error)
        arrived.put(None)

    if cancel.is_set():
        return
    reader = Thread(target=work, name="heartsay-endpoint", daemon=True)
    reader.start()
    heard_at = time.monotonic()
    try:
        while not cancel.is_set():
            try:
                news = arrived.get(timeout=POLL_SECONDS)
            except Empty:
                if patience is not None and time.monotonic() - heard_at > patience:
                    raise TimeoutError from None
                continue
            if news is None:
                return
            if isinstance(news, Exception):
                raise news
            yield news[0]
            if cancel.is_set():
                return
            taken.release()
            heard_at = time.monotonic()
    finally:
        unwanted.set()
        taken.release()
        reader.join(HANG_UP_SECONDS)

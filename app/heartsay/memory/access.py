"""What every part of memory works through: the record, the index that follows it, and the clock."""

import logging
import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime, tzinfo

from heartsay.errors import StoreError
from heartsay.memory.checks import checked_name, checked_time
from heartsay.memory.indexer import Indexer
from heartsay.memory.stores import Index, Record, UserRecord
from heartsay.memory.types import Embedder

logger = logging.getLogger(__name__)


class Access:
    """Safe to share between threads. A bad user id raises `InputError`."""

    def __init__(
        self, record: Record, index: Index, embedder: Embedder, zone: tzinfo, clock: Callable[[], datetime]
    ) -> None:
        self.record, self.index, self.embedder, self.zone, self._clock = record, index, embedder, zone, clock
        self.indexer = Indexer(record, index, embedder, zone)

    def reading(self, user: str) -> AbstractContextManager[UserRecord]:
        return self.record.reading(checked_user(user))

    def writing(self, user: str) -> AbstractContextManager[UserRecord]:
        return self.record.writing(checked_user(user))

    def index_soon(self, user: str) -> None:
        """Bring the index up to date after a write, or else leave that to the next recall."""
        try:
            with self.indexer.current(user):
                pass
        except StoreError as error:
            logger.warning("The change is stored, and will be indexed later. %s", error)

    def now(self) -> datetime:
        """The clock's time, with a zone."""
        return checked_time(self._clock(), self.zone)


def checked_user(user: str) -> str:
    """The id, if it may name a user. Raises `InputError` otherwise."""
    return checked_name("user id", user)


def random_id(prefix: str) -> str:
    """A new id that starts with `prefix`."""
    # Not a counter, which would collide with the "t1" and "s1" of an imported file.
    return prefix + secrets.token_hex(6)

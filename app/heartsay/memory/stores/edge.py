"""The index on Qdrant Edge: which folder holds whose shard, and which shards are open."""

import hashlib
import itertools
import shutil
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from heartsay.errors import StoreError
from heartsay.memory.stores.edge_shard import CURSOR_FILE, Shard
from heartsay.memory.stores.index import UserIndex

# Each open shard holds file descriptors and a search thread; reopening one takes tens of milliseconds.
OPEN_SHARDS = 16


@dataclass
class _Seat:
    """A user's shard in this process, with the file lock that keeps other processes off it."""

    turn: threading.Lock = field(default_factory=threading.Lock)
    waiting: int = 0
    held: tuple[Shard, FileLock] | None = None

    def release(self) -> None:
        if self.held:
            (shard, lock), self.held = self.held, None
            shard.close()
            lock.release()


class EdgeIndex:
    """An `Index` with a shard for each user, so that no filter stands between two people's memories.

    A shard serves one process. A second process takes the next replica, and fills it from the record.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seats: OrderedDict[str, _Seat] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def of(self, user: str) -> Iterator[UserIndex]:
        with self._seated(user) as seat:
            seat.held = seat.held or self._claim(user)
            yield seat.held[0]

    def erase(self, user: str) -> None:
        """Replicas that another process holds go when it next sees the record's new epoch."""
        with self._seated(user) as seat:
            seat.release()
            for replica in self._folder.glob(f"{_stem(user)}-*/"):
                with suppress(Timeout), _lock_of(replica):
                    shutil.rmtree(replica)

    def close(self) -> None:
        for user in list(self._seats):
            with self._seated(user) as seat:
                seat.release()

    @contextmanager
    def _seated(self, user: str) -> Iterator[_Seat]:
        with self._lock:
            seat = self._seats.setdefault(user, _Seat())
            seat.waiting += 1
            self._seats.move_to_end(user)
            for other in list(self._seats)[:-OPEN_SHARDS]:
                if not self._seats[other].waiting:
                    self._seats.pop(other).release()
        try:
            with seat.turn:
                yield seat
        except OSError as error:
            raise StoreError(
                f"Cannot write the index in {self._folder} ({error.strerror}): "
                "check the folder's permissions and the disk's free space."
            ) from error
        finally:
            with self._lock:
                seat.waiting -= 1

    def _claim(self, user: str) -> tuple[Shard, FileLock]:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for number in itertools.count():
            replica = self._folder / f"{_stem(user)}-{number}"
            lock = _lock_of(replica)
            with suppress(Timeout):
                lock.acquire()
                return Shard(replica), lock
        raise AssertionError("unreachable")


def holds_memories(folder: Path) -> bool:
    """Whether any user has a shard in this folder."""
    return any(folder.glob(f"*/{CURSOR_FILE}"))


def _stem(user: str) -> str:
    return hashlib.sha256(user.encode()).hexdigest()[:32]


def _lock_of(replica: Path) -> FileLock:
    # The system drops the lock when its process dies, so none is ever stale.
    return FileLock(replica.with_suffix(".lock"), timeout=0, mode=0o600, thread_local=False)

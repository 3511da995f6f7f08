"""The record in one SQLite file: opening it, its format version, and its transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path

from heartsay.errors import StoreError
from heartsay.memory.stores.record import UserRecord
from heartsay.memory.stores.sqlite_damage import decode
from heartsay.memory.stores.sqlite_user import SqliteUserRecord

# Script n takes a store from format n to format n + 1; an empty file is format 0.
MIGRATIONS = ("format1.sql", "format2.sql", "format3.sql")
FORMAT = len(MIGRATIONS)
# "HSAY" in the file's header tells a Heartsay record from any other database.
APPLICATION_ID = 0x48534159
# Far above any one transaction, even on a slow disk.
BUSY_SECONDS = 30.0

PRAGMAS = (
    "foreign_keys = ON",
    # With the default rollback journal, EXTRA makes a commit survive a power cut. A write-ahead log would
    # be faster, but keeps deleted words in a second file for as long as any reader is open.
    "synchronous = EXTRA",
    "secure_delete = ON",
    "temp_store = MEMORY",
    # Spilling would lock readers out until the transaction ends.
    "cache_spill = OFF",
)


class SqliteRecord:
    """A `Record` in a file that only its owner can read.

    Reads have a connection of their own, so they do not queue behind a write that waits for another process.
    """

    def __init__(self, path: Path, *, busy_seconds: float = BUSY_SECONDS) -> None:
        self._path = path
        self._write_lock, self._read_lock = threading.Lock(), threading.Lock()
        with self._explained(), ExitStack() as opened:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Never open an existing file here: closing it would drop this process's SQLite locks on it.
            if not path.exists():
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            self._writer = opened.enter_context(closing(_connect(path, busy_seconds)))
            self._reader = opened.enter_context(closing(_connect(path, busy_seconds)))
            self._prepare()
            self._connections = opened.pop_all()

    @contextmanager
    def reading(self, user: str) -> Iterator[UserRecord]:
        with self._reading() as db:
            yield SqliteUserRecord(db, user)

    @contextmanager
    def writing(self, user: str) -> Iterator[UserRecord]:
        with self._writing() as db:
            yield SqliteUserRecord(db, user)

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._connections.close()

    def _prepare(self) -> None:
        with self._reading() as db:
            found = self._format(db)
        for pragma in PRAGMAS:
            self._writer.execute(f"PRAGMA {pragma}")
            self._reader.execute(f"PRAGMA {pragma}")
        if self._path.stat().st_mode & 0o077:  # copied in by a tool that keeps no permissions
            self._path.chmod(0o600)
        if found == FORMAT:
            return
        with self._writing() as db:
            # Read again: another process may have migrated it while this one waited.
            for script in MIGRATIONS[self._format(db) :]:
                # `executescript` would commit first, and so let go of the lock.
                for statement in files(__package__).joinpath(script).read_text("utf-8").split(";\n"):
                    db.execute(statement)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {FORMAT}")

    def _format(self, db: sqlite3.Connection) -> int:
        found: int = db.execute("PRAGMA user_version").fetchone()[0]
        ours = db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
        if not ours and db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise StoreError(f"{self._path} is not a Heartsay memory: move it, or use another --data-dir.")
        if found > FORMAT:
            raise StoreError(
                f"{self._path} has format {found}, from a newer version; this one reads up to {FORMAT}: "
                "upgrade Heartsay. Nothing was changed."
            )
        return found

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with self._read_lock, self._explained():
            self._reader.execute("BEGIN")
            try:
                yield self._reader
            finally:
                self._reader.rollback()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._write_lock, self._explained():
            self._writer.execute("BEGIN IMMEDIATE")
            try:
                yield self._writer
                # A commit and a read exclude each other, and SQLite would settle that by polling.
                with self._read_lock:
                    self._writer.commit()
            except BaseException:
                self._writer.rollback()
                raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot keep memory in {self._path.parent} ({error.strerror}): use a --data-dir that you can write to."
            ) from error
        except sqlite3.Error as error:
            raise StoreError(f"Memory at {self._path} {_diagnose(error)}.") from error


def _connect(path: Path, busy_seconds: float) -> sqlite3.Connection:
    db = sqlite3.connect(path, busy_seconds, isolation_level=None, check_same_thread=False)
    db.row_factory, db.text_factory = sqlite3.Row, decode
    # SQLite's own `lower` knows only ASCII. Bytes, as a damaged text cannot be handed to a function.
    db.create_function("holds", 2, lambda text, words: words in decode(text).lower(), deterministic=True)
    return db


def _diagnose(error: sqlite3.Error) -> str:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return "is in use by another process: try again when that has finished"
        case sqlite3.SQLITE_FULL:
            return "cannot grow, as the disk is full: free some space"
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return "is damaged: restore it from a backup, or move it away to start afresh"
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            return "cannot be opened for writing: check its permissions, or use another --data-dir"
        case sqlite3.SQLITE_IOERR:
            return "cannot be read or written: check that the disk is attached and has space"
        case _:
            return f"refused an operation ({error}): open it again"

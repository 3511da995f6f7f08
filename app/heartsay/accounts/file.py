"""The accounts' SQLite file. It is opened for each transaction, so every thread and process sees the latest."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from heartsay.errors import StoreError

FORMAT = 1
# "HSAC" in the file's header tells it from any other database.
APPLICATION_ID = 0x48534143
# Every transaction here is tiny, so a longer wait means that something is stuck.
BUSY_SECONDS = 10.0
SCHEMA = (
    """CREATE TABLE users (
        name TEXT PRIMARY KEY NOT NULL,
        number TEXT NOT NULL UNIQUE,
        phone TEXT UNIQUE,
        pin_hash TEXT,
        wrong_pins INTEGER NOT NULL DEFAULT 0,
        locked_until REAL NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE tokens (
        hash TEXT PRIMARY KEY NOT NULL,
        name TEXT NOT NULL REFERENCES users ON DELETE CASCADE
    )""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)

# Closing any descriptor of a file drops all of this process's locks on it, so no thread opens one being created.
_creating = threading.Lock()


@contextmanager
def transaction(path: Path, *, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Work on the accounts. Until the file is created, they are empty tables in memory."""
    try:
        with closing(_connect(path, create)) as db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if _is_ready(db, path):
                if write and path.stat().st_mode & 0o077:  # copied in by a tool that keeps no permissions
                    path.chmod(0o600)
                yield db
            elif create:
                yield _with_tables(db)
            else:
                with closing(sqlite3.connect(":memory:")) as empty:
                    yield _with_tables(empty)
                return
            db.commit()
    except OSError as error:
        raise StoreError(
            f"Cannot keep accounts in {path.parent} ({error.strerror}): use a --data-dir that you can write to."
        ) from error
    except sqlite3.Error as error:
        raise StoreError(
            f"The accounts at {path} cannot be used ({error}): check the file and its disk, or restore it."
        ) from error


def _connect(path: Path, create: bool) -> sqlite3.Connection:
    with _creating:
        if create and not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        db = sqlite3.connect(path if path.exists() else ":memory:", BUSY_SECONDS, isolation_level=None)
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA secure_delete = ON")
    return db


def _is_ready(db: sqlite3.Connection, path: Path) -> bool:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        if db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise StoreError(f"{path} is not a file of Heartsay's accounts: move it, or use another --data-dir.")
        return False
    if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise StoreError(
            f"{path} has format {found}, from a newer version; this one reads up to {FORMAT}: "
            "upgrade Heartsay. Nothing was changed."
        )
    return True


def _with_tables(db: sqlite3.Connection) -> sqlite3.Connection:
    for statement in SCHEMA:
        db.execute(statement)
    return db

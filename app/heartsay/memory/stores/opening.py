"""Choosing the back ends from the settings. The servers' clients are optional, and slow to import."""

import logging
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from heartsay.config import MemorySettings
from heartsay.errors import StoreError
from heartsay.memory.stores.edge import EdgeIndex, holds_memories
from heartsay.memory.stores.index import Index
from heartsay.memory.stores.record import Record
from heartsay.memory.stores.sqlite import SqliteRecord

logger = logging.getLogger(__name__)

RECORD, INDEX = "memory.sqlite3", "index"
# A file too short for SQLite's header holds nothing, and SQLite may take it for a new database.
HEADER_BYTES = 100


def open_stores(data_dir: Path, settings: MemorySettings) -> tuple[Record, Index]:
    """Open or create the record and the index that the settings name."""
    index = _index(data_dir, settings)
    try:
        return _record(data_dir, settings), index
    except BaseException:
        index.close()
        raise


def _record(data_dir: Path, settings: MemorySettings) -> Record:
    if not settings.neo4j_url:
        _notice_loss(data_dir)
        return SqliteRecord(data_dir / RECORD)
    _require("neo4j", "neo4j_url")
    from heartsay.memory.stores.neo4j import Neo4jRecord

    return Neo4jRecord(settings)


def _notice_loss(data_dir: Path) -> None:
    """An index is written only after its record, so one without a record shows that memories are gone."""
    path = data_dir / RECORD
    missing = f"The record is missing: {data_dir / INDEX} lists memories, but {path}"
    with suppress(OSError):  # opening the record explains a folder that cannot be read
        if not holds_memories(data_dir / INDEX):
            return
        if not path.exists():  # moved away on purpose, perhaps, or kept in Neo4j until now
            logger.warning("%s is gone. Memory starts afresh: to have it back, stop and restore that file.", missing)
        elif path.stat().st_size < HEADER_BYTES:
            raise StoreError(f"{missing} is empty. Restore it from a backup, or delete it to start afresh.")


def _index(data_dir: Path, settings: MemorySettings) -> Index:
    if not settings.qdrant_url:
        return EdgeIndex(data_dir / INDEX)
    _require("qdrant_client", "qdrant_url")
    from heartsay.memory.stores.qdrant import QdrantIndex
    from heartsay.memory.stores.qdrant_connection import QdrantConnection

    return QdrantIndex(QdrantConnection(settings), settings.namespace)


def _require(module: str, setting: str) -> None:
    if not find_spec(module):
        raise StoreError(
            f"memory.{setting} needs the {module.replace('_', '-')} package: "
            'run pip install ".[servers]" in Heartsay\'s folder.'
        )

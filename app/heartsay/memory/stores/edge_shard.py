"""One user's Qdrant Edge shard."""

import json
import logging
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import qdrant_edge as qdrant

from heartsay.errors import StoreError
from heartsay.memory.lexical import Terms
from heartsay.memory.stores.index import Cursor, Entry, Hit, Probe, Traits
from heartsay.memory.types import Span
from heartsay.vocabulary import FAMILIES

logger = logging.getLogger(__name__)

# Qdrant writes through memory maps of sparse files, where a full disk kills the process with SIGBUS.
MIN_FREE_BYTES = 32 << 20
CURSOR_FILE = "cursor.json"
FILTERED = {
    "kind": qdrant.PayloadSchemaType.Keyword,
    "said": qdrant.PayloadSchemaType.Float,
    "start": qdrant.PayloadSchemaType.Float,
}


class Shard:
    """A `UserIndex` in a folder. It is trusted only while its cursor file exists.

    The file is removed before each write and restored after the flush, so a crash in between costs a
    rebuild from the record, and never leaves a half-written index in use.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cursor_file = folder / CURSOR_FILE
        self._shard: qdrant.EdgeShard | None = None
        self._cursor: Cursor | None = None
        if self._cursor_file.exists():
            try:
                with self._guarded():
                    *cursor, count = json.loads(self._cursor_file.read_bytes())
                    self._shard = qdrant.EdgeShard.load(str(folder))
                    self._cursor = Cursor(*cursor) if self.count() == count else None
                    self._restrict()
            except StoreError:
                logger.warning("The index in %s does not load, and is rebuilt from the record.", folder)

    def cursor(self) -> Cursor | None:
        return self._cursor

    def reset(self, cursor: Cursor, dimension: int) -> None:
        self.close()
        self._cursor_file.unlink(missing_ok=True)
        if self._folder.exists():
            shutil.rmtree(self._folder)
        self._folder.mkdir(mode=0o700)
        config = qdrant.EdgeConfig(
            # Otherwise opening a shard reads in 32 MB for each vector, however few points it has.
            vectors={
                "meaning": qdrant.EdgeVectorParams(dimension, qdrant.Distance.Dot, memory=qdrant.Memory.Cold),
                "emotion": qdrant.EdgeVectorParams(len(FAMILIES), qdrant.Distance.Dot, memory=qdrant.Memory.Cold),
            },
            sparse_vectors={"terms": qdrant.EdgeSparseVectorParams(modifier=qdrant.Modifier.Idf)},
            # The record is the log, and the other cores belong to speech and the LLM.
            wal_enabled=False,
            max_search_threads=1,
        )
        with self._writing(cursor):
            self._shard = qdrant.EdgeShard.create(str(self._folder), config)
            for name, schema in FILTERED.items():
                self._shard.update(qdrant.UpdateOperation.create_field_index(name, schema))

    def put(self, entries: Sequence[Entry], cursor: Cursor) -> None:
        points = [
            qdrant.Point(
                entry.key,
                {
                    "meaning": entry.meaning.tolist(),
                    "emotion": entry.traits.emotion,
                    "terms": _sparse(entry.terms),
                },
                entry.traits._asdict(),
            )
            for entry in entries
        ]
        with self._writing(cursor):
            self._open.update(qdrant.UpdateOperation.upsert_points(points))

    def count(self) -> int:
        return self._open.count(qdrant.CountRequest())

    def by_meaning(
        self, probe: Probe, limit: int, *, kinds: Collection[str] = (), during: Span | None = None
    ) -> list[int]:
        return self._keys("meaning", probe.meaning.tolist(), limit, _among(kinds, during))

    def by_terms(self, probe: Probe, limit: int, *, kinds: Collection[str] = ()) -> list[int]:
        return self._keys("terms", _sparse(probe.terms), limit, _among(kinds))

    def by_emotion(self, probe: Probe, limit: int, *, kinds: Collection[str] = ()) -> list[int]:
        return self._keys("emotion", probe.emotion, limit, _among(kinds))

    def score(self, probe: Probe, keys: Collection[int]) -> list[Hit]:
        if not keys:
            return []
        among = qdrant.Filter(must=[qdrant.HasIdCondition(set(keys))])
        keyword = {each.id: each.score for each in self._query("terms", _sparse(probe.terms), len(keys), among)}
        return [
            Hit(each.id, each.score, keyword.get(each.id, 0.0), Traits(**each.payload))
            for each in self._query("meaning", probe.meaning.tolist(), len(keys), among, payload=True)
        ]

    def close(self) -> None:
        shard, self._shard, self._cursor = self._shard, None, None
        if shard:
            with suppress(Exception):  # everything worth keeping is flushed already
                shard.close()
                self._restrict()

    @property
    def _open(self) -> qdrant.EdgeShard:
        if self._shard is None:
            raise StoreError(f"The index in {self._folder} is closed: open memory again.")
        return self._shard

    def _keys(self, space: str, vector: Any, limit: int, among: qdrant.Filter | None) -> list[int]:
        return [each.id for each in self._query(space, vector, limit, among)]

    def _query(
        self, space: str, vector: Any, limit: int, among: qdrant.Filter | None, *, payload: bool = False
    ) -> list[Any]:
        nearest = qdrant.Query.Nearest(vector, space)
        with self._guarded():
            return self._open.query(qdrant.QueryRequest(limit, query=nearest, filter=among, with_payload=payload))

    @contextmanager
    def _writing(self, cursor: Cursor) -> Iterator[None]:
        if shutil.disk_usage(self._folder).free < MIN_FREE_BYTES:
            raise StoreError(f"The disk that holds {self._folder} is full: free some space.")
        self._cursor = None
        self._cursor_file.unlink(missing_ok=True)
        with self._guarded():
            yield
            self._open.flush()
            self._cursor_file.write_text(json.dumps([*cursor, self.count()]))
            self._restrict()
        self._cursor = cursor

    def _restrict(self) -> None:
        """Qdrant creates its files by the umask, which is not this thread's to change."""
        for parent, folders, names in os.walk(self._folder):
            for mode, group in ((0o700, folders), (0o600, names)):
                for name in group:
                    Path(parent, name).chmod(mode)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Distrust the shard after any failure inside Qdrant."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # Qdrant raises bare Exception, and a Rust panic is not even that
            self.close()
            with suppress(OSError):
                self._cursor_file.unlink()
            raise StoreError(
                f"The index in {self._folder} failed: try again, and it is rebuilt from the record."
            ) from error


def _sparse(terms: Terms) -> qdrant.SparseVector:
    return qdrant.SparseVector(list(terms), list(terms.values()))


def _among(kinds: Collection[str], during: Span | None = None) -> qdrant.Filter | None:
    must: list[Any] = [qdrant.FieldCondition("kind", match=qdrant.MatchAny(list(kinds)))] if kinds else []
    if during:
        within = qdrant.RangeFloat(gte=during.start.timestamp(), lt=during.end.timestamp())
        must.append(qdrant.Filter(should=[qdrant.FieldCondition(key, range=within) for key in ("said", "start")]))
    return qdrant.Filter(must=must) if must else None

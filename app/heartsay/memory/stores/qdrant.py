"""The index on a Qdrant server, which several workers write to with no lock between them.

A user's points belong to a build, which `reset` starts and the user's cursor names. Every write is
conditional, so a worker that has fallen behind can neither move the cursor back nor replace a newer point.
"""

import hashlib
import re
import threading
import time
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from qdrant_client import models

from heartsay.errors import StoreError
from heartsay.memory.lexical import Terms
from heartsay.memory.stores.index import Cursor, Entry, Hit, Probe, Superseded, Traits, UserIndex
from heartsay.memory.stores.qdrant_connection import MissingCollection, QdrantConnection
from heartsay.memory.types import Span
from heartsay.vocabulary import FAMILIES

KEYWORD, INTEGER, FLOAT = (models.PayloadSchemaType(name) for name in ("keyword", "integer", "float"))
CURSOR_FILTERS = {"user": KEYWORD, "build": KEYWORD, "number": INTEGER}
POINT_FILTERS = CURSOR_FILTERS | {"generation": INTEGER, "kind": KEYWORD, "said": FLOAT, "start": FLOAT}


class _Head(NamedTuple):
    """A user's cursor as it is stored."""

    space: str
    epoch: str
    number: int
    build: str
    generation: int  # grows with each build, so that older points can be swept away
    dimension: int


class QdrantIndex:
    """An `Index` with one collection of cursors, and one of points for each vector size."""

    def __init__(self, connection: QdrantConnection, namespace: str) -> None:
        self._connection, self._namespace = connection, namespace
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._checked = False

    @contextmanager
    def of(self, user: str) -> Iterator[UserIndex]:
        with self._turn(user):
            index = _UserPoints(self._connection, self._namespace, user)
            try:
                if not self._checked:
                    index.complete_collections()
                    self._checked = True
                yield index
            except MissingCollection:
                index.drop_cursor()
                raise

    def erase(self, user: str) -> None:
        with self._turn(user):
            _UserPoints(self._connection, self._namespace, user).erase()

    def close(self) -> None:
        self._connection.close()

    def _turn(self, user: str) -> threading.Lock:
        with self._lock:
            return self._turns.setdefault(user, threading.Lock())


class _UserPoints:
    """A `UserIndex`. Every filter comes from `_mine`, so none can lack the user."""

    def __init__(self, connection: QdrantConnection, namespace: str, user: str) -> None:
        self._connection, self._namespace = connection, namespace
        self._user = uuid.UUID(bytes=hashlib.sha256(user.encode()).digest()[:16])
        self._cursors = f"{namespace}-cursors"
        self._head = self._read_head()

    def cursor(self) -> Cursor | None:
        return Cursor(*self._head[:3]) if self._head else None

    def reset(self, cursor: Cursor, dimension: int) -> None:
        dot = models.Distance.DOT
        self._ensure(self._cursors, CURSOR_FILTERS, vectors_config={})
        self._ensure(
            f"{self._namespace}-{dimension}",
            POINT_FILTERS,
            vectors_config={
                "meaning": models.VectorParams(size=dimension, distance=dot),
                "emotion": models.VectorParams(size=len(FAMILIES), distance=dot),
            },
            sparse_vectors_config={"terms": models.SparseVectorParams(modifier=models.Modifier.IDF)},
        )
        head = _Head(*cursor, uuid.uuid4().hex, self._next_generation(), dimension)
        point = models.PointStruct(id=str(self._user), vector={}, payload={"user": self._user.hex, **head._asdict()})
        # Of workers that reset together, one wins, and the others join its build.
        unchanged = self._mine(_equal("build", self._head.build if self._head else ""))
        with self._connection.client() as client:
            client.upsert(self._cursors, [point], update_filter=unchanged)
        self._head = self._read_head()
        if not self._head or self._head[:2] != cursor[:2]:
            raise Superseded
        self._sweep(self._head.generation)

    def put(self, entries: Sequence[Entry], cursor: Cursor) -> None:
        head = self._built
        if not head.number:  # whoever reset may have died before sweeping
            self._sweep(head.generation)
        shared = {"user": self._user.hex, "build": head.build, "generation": head.generation, "number": cursor.number}
        points = [
            models.PointStruct(
                id=self._point_id(entry.key),
                vector={
                    "meaning": entry.meaning.tolist(),
                    "emotion": entry.traits.emotion,
                    "terms": _sparse(entry.terms),
                },
                payload={**shared, "key": entry.key, **entry.traits._asdict()},
            )
            for entry in entries
        ]
        older = self._in_build(models.FieldCondition(key="number", range=models.Range(lte=cursor.number)))
        if points:
            with self._connection.client() as client:
                client.upsert(self._points, points, update_filter=older)
        with self._connection.client() as client:
            client.set_payload(self._cursors, {"number": cursor.number}, older)
        now = self._read_head()
        if not now or now.build != head.build:
            # These points came after the sweep, and may hold what the user has since forgotten.
            with self._connection.client() as client:
                client.delete(self._points, self._in_build())
            raise Superseded
        self._head = now

    def count(self) -> int:
        if not self._head:
            return 0
        with self._connection.client() as client:
            return client.count(self._points, self._in_build()).count

    def by_meaning(
        self, probe: Probe, limit: int, *, kinds: Collection[str] = (), during: Span | None = None
    ) -> list[int]:
        return list(self._query("meaning", probe.meaning.tolist(), limit, _among(kinds, during)))

    def by_terms(self, probe: Probe, limit: int, *, kinds: Collection[str] = ()) -> list[int]:
        return list(self._query("terms", _sparse(probe.terms), limit, _among(kinds)))

    def by_emotion(self, probe: Probe, limit: int, *, kinds: Collection[str] = ()) -> list[int]:
        return list(self._query("emotion", probe.emotion, limit, _among(kinds)))

    def score(self, probe: Probe, keys: Collection[int]) -> list[Hit]:
        if not keys:
            return []
        among = [models.HasIdCondition(has_id=[self._point_id(key) for key in keys])]
        keyword = self._query("terms", _sparse(probe.terms), len(keys), among)
        dense = self._query("meaning", probe.meaning.tolist(), len(keys), among, Traits._fields)
        return [
            Hit(key, score, keyword[key][0] if key in keyword else 0.0, Traits(**traits))
            for key, (score, traits) in dense.items()
        ]

    def erase(self) -> None:
        below = self._next_generation()
        self.drop_cursor()
        self._sweep(below)

    def complete_collections(self) -> None:
        """Make the payload indexes that an interrupted worker did not get to."""
        for name in self._collections():
            if name == self._cursors:
                self._index_payload(name, CURSOR_FILTERS)
            elif self._holds_points(name):
                self._index_payload(name, POINT_FILTERS)

    def drop_cursor(self) -> None:
        with suppress(MissingCollection), self._connection.client() as client:
            client.delete(self._cursors, self._mine())

    @property
    def _built(self) -> _Head:
        if not self._head:
            raise Superseded
        return self._head

    @property
    def _points(self) -> str:
        return f"{self._namespace}-{self._built.dimension}"

    def _next_generation(self) -> int:
        # The clock covers points whose cursor is gone.
        return max(time.time_ns() // 1000, self._head.generation + 1 if self._head else 0)

    def _point_id(self, key: int) -> str:
        return str(uuid.uuid5(self._user, f"{self._built.build}/{key}"))

    def _mine(self, *conditions: Any) -> models.Filter:
        return models.Filter(must=[_equal("user", self._user.hex), *conditions])

    def _in_build(self, *conditions: Any) -> models.Filter:
        return self._mine(_equal("build", self._built.build), *conditions)

    def _read_head(self) -> _Head | None:
        with suppress(MissingCollection), self._connection.client() as client:
            for point in client.retrieve(self._cursors, [str(self._user)], with_payload=list(_Head._fields)):
                return _Head(**(point.payload or {}))
        return None

    def _query(
        self, space: str, vector: Any, limit: int, among: list[Any], fields: Sequence[str] = ()
    ) -> dict[int, tuple[float, dict[str, Any]]]:
        # A word's rarity is counted over this user's memories, or others' words would sway the scores.
        rarity = models.SearchParams(idf=models.IdfCorpusParams(corpus=self._in_build())) if space == "terms" else None
        with self._connection.client() as client:
            found = client.query_points(
                self._points,
                vector,
                using=space,
                query_filter=self._in_build(*among),
                search_params=rarity,
                limit=limit,
                with_payload=["key", *fields],
            ).points
        return {
            each.payload["key"]: (each.score, {name: each.payload[name] for name in fields})
            for each in found
            if each.payload
        }

    def _sweep(self, below: int) -> None:
        older = self._mine(models.FieldCondition(key="generation", range=models.Range(lt=below)))
        for name in self._collections():
            if self._holds_points(name):
                with self._connection.client() as client:
                    client.delete(name, older)

    def _holds_points(self, name: str) -> bool:
        return bool(re.fullmatch(rf"{self._namespace}-\d+", name))

    def _collections(self) -> list[str]:
        with self._connection.client() as client:
            return [each.name for each in client.get_collections().collections]

    def _ensure(self, name: str, filters: dict[str, models.PayloadSchemaType], **config: Any) -> None:
        if name not in self._collections():
            try:
                with self._connection.client() as client:
                    client.create_collection(name, **config)
            except StoreError:
                if name not in self._collections():  # else another worker has just made it
                    raise
        self._index_payload(name, filters)

    def _index_payload(self, name: str, filters: dict[str, models.PayloadSchemaType]) -> None:
        if self._connection.local:  # which has no payload indexes
            return
        with self._connection.client() as client:
            made = client.get_collection(name).payload_schema
        for field, schema in filters.items():
            if field not in made:
                with self._connection.client() as client:
                    client.create_payload_index(name, field, schema)


def _equal(key: str, value: str) -> models.FieldCondition:
    return models.FieldCondition(key=key, match=models.MatchValue(value=value))


def _sparse(terms: Terms) -> models.SparseVector:
    return models.SparseVector(indices=list(terms), values=list(terms.values()))


def _among(kinds: Collection[str], during: Span | None = None) -> list[Any]:
    must: list[Any] = [models.FieldCondition(key="kind", match=models.MatchAny(any=list(kinds)))] if kinds else []
    if during:
        within = models.Range(gte=during.start.timestamp(), lt=during.end.timestamp())
        must.append(models.Filter(should=[models.FieldCondition(key=key, range=within) for key in ("said", "start")]))
    return must

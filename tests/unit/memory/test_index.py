"""What every back end of the index must do, and how workers share one on a server."""

from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest
from qdrant_client import QdrantClient

from heartsay.errors import StoreError
from heartsay.memory.indexer import emotion_vector
from heartsay.memory.stores import Cursor, EdgeIndex, Entry, Probe, Superseded, Traits
from heartsay.memory.stores.qdrant import CURSOR_FILTERS, POINT_FILTERS, QdrantIndex
from heartsay.memory.types import Span

START = Cursor("space", "epoch", 0)
CALM, SAD = emotion_vector({"neutral": 1}), emotion_vector({"sadness": 1})
PROBE = Probe(np.array([1, 0], np.float32), {7: 1.0}, SAD)


def at(number):
    return START._replace(number=number)


def entry(key, cosine=1.0, terms=None, kind="turn", said=0.0, past=False, emotion=CALM):
    traits = Traits(kind, key, 0, said, said, said, False, 0.5, False, past, emotion)
    return Entry(key, np.array([cosine, (1 - cosine**2) ** 0.5], np.float32), terms or {}, traits)


ENTRIES = [entry(1, 0.9, {7: 1.0}), entry(2, 0.5, {7: 2.0}, "goal", 100.0), entry(1 << 40, 0.1, {8: 1.0}, emotion=SAD)]


def fill(store, user="u", entries=ENTRIES):
    with store.of(user) as index:
        index.reset(START, 2)
        index.put(entries, at(3))


def held(qdrant, namespace):
    with qdrant.client() as client:
        names = [each.name for each in client.get_collections().collections]
        return sum(client.count(name).count for name in names if name.startswith(namespace))


def test_each_search_ranks_and_filters(open_index):
    fill(store := open_index())
    fill(store, "other", [entry(3, 1.0, {7: 9.0}, "goal", 100.0, emotion=SAD)])
    with store.of("u") as index:
        assert (index.cursor(), index.count()) == (at(3), 3)
        assert index.by_meaning(PROBE, 2) == [1, 2]
        assert index.by_terms(PROBE, 5) == [2, 1]
        assert index.by_terms(Probe(PROBE.meaning, {}, SAD), 5) == []
        assert index.by_emotion(PROBE, 1) == [1 << 40]
        for search in (index.by_meaning, index.by_terms, index.by_emotion):
            assert search(PROBE, 5, kinds=["goal"]) == [2]
        assert index.by_meaning(PROBE, 5, during=Span(*(datetime.fromtimestamp(s, UTC) for s in (100, 101)))) == [2]
        assert [(hit.key, hit.traits) for hit in index.score(PROBE, [2, 3])] == [(2, ENTRIES[1].traits)]


def test_a_reset_or_an_erasure_empties_one_user(open_index):
    store = open_index()
    for user in "abc":
        fill(store, user)
    with store.of("a") as index:
        index.reset(Cursor("wider", "epoch", 0), 3)
        assert index.count() == 0
    store.erase("b")
    with store.of("b") as erased, store.of("c") as kept:
        assert (erased.cursor(), kept.count()) == (None, 3)


def test_qdrant_scores_as_edge_does_whatever_others_say(qdrant, namespace, tmp_path):
    def scores(store):
        fill(store)
        fill(store, "other", [entry(key, terms={7: 1.0}) for key in range(20)])
        with store.of("u") as index:
            return [value for hit in index.score(PROBE, [1, 2, 1 << 40]) for value in hit[:3]]

    with closing(EdgeIndex(tmp_path)) as edge:
        assert scores(QdrantIndex(qdrant, namespace)) == pytest.approx(scores(edge), abs=1e-5)


@pytest.fixture
def workers(qdrant, namespace):
    return QdrantIndex(qdrant, namespace), QdrantIndex(qdrant, namespace)


def test_a_slow_worker_undoes_nothing(workers):
    fill(workers[0])
    with workers[0].of("u") as slow, workers[1].of("u") as quick:
        quick.put([entry(1, past=True)], at(7))
        slow.put([entry(1, past=False)], at(5))
    with workers[0].of("u") as index:
        assert (index.cursor(), index.score(PROBE, [1])[0].traits.past) == (at(7), True)


def test_workers_that_reset_together_share_one_build(workers):
    with workers[0].of("u") as first, workers[1].of("u") as second:
        first.reset(START, 2)
        first.put(ENTRIES, at(3))
        second.reset(START, 2)
        assert (second.cursor(), second.count()) == (at(3), 3)


@pytest.mark.parametrize("erase", [False, True])
def test_a_late_write_brings_nothing_forgotten_back(workers, qdrant, namespace, erase):
    fill(workers[0])
    with workers[0].of("u") as slow:
        if erase:
            workers[1].erase("u")
        else:
            with workers[1].of("u") as quick:
                quick.reset(Cursor("space", "later epoch", 0), 3)
        with pytest.raises(Superseded):
            slow.put(ENTRIES, at(4))
    assert held(qdrant, namespace) == (0 if erase else 1)  # the new cursor


def test_a_deleted_collection_asks_for_a_rebuild(workers, qdrant, namespace):
    fill(workers[0])
    with qdrant.client() as client:
        client.delete_collection(f"{namespace}-2")
    with pytest.raises(StoreError, match="rebuilt"), workers[0].of("u") as index:
        index.by_meaning(PROBE, 1)
    with workers[0].of("u") as index:
        assert index.cursor() is None


@pytest.mark.parametrize("used_since", [False, True])
def test_case_qdrant_indexes(qdrant, namespace, monkeypatch, used_since):
    # Local mode has no payload indexes, so these stand for a server's.
    made = defaultdict(dict)

    def create(_, name, field, schema):
        if interrupted and field == "kind":
            raise KeyboardInterrupt
        assert field not in made[name]
        made[name][field] = schema

    monkeypatch.setattr(qdrant, "local", False)
    monkeypatch.setattr(QdrantClient, "create_payload_index", create)
    monkeypatch.setattr(QdrantClient, "get_collection", lambda _, name: SimpleNamespace(payload_schema=made[name]))
    interrupted = True
    with pytest.raises(KeyboardInterrupt):
        fill(QdrantIndex(qdrant, namespace))
    interrupted = False
    if used_since:
        with monkeypatch.context() as patch:
            patch.setattr(qdrant, "local", True)
            fill(QdrantIndex(qdrant, namespace))
    with QdrantIndex(qdrant, namespace).of("u"):
        assert made == {f"{namespace}-cursors": CURSOR_FILTERS, f"{namespace}-2": POINT_FILTERS}

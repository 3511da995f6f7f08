"""Every test that takes `open_record`, `open_index` or `memory` runs over each back end."""

import os
from contextlib import ExitStack, closing
from uuid import uuid4

import neo4j
import pytest

import servers
from dialogue_fakes import ScriptedLlm
from extraction_fakes import CHECKS, PromptMemory, drain
from heartsay.memory import Extractor, Memory, MemorySettings
from heartsay.memory.stores import EdgeIndex, SqliteRecord
from heartsay.memory.stores.neo4j import Neo4jRecord
from heartsay.memory.stores.qdrant import QdrantIndex
from heartsay.memory.stores.qdrant_connection import QdrantConnection
from memory_fakes import Clock, WordEmbedder, feel


def pytest_collection_modifyitems(items):
    """SQLite with Edge, and Neo4j with Qdrant, cover each back end.

    Neo4j meets Edge in `test_durability.py`. SQLite meets Qdrant in `test_store_cases.py`, or everywhere without Neo4j.
    """

    def repeats(item):
        chosen = item.callspec.params if hasattr(item, "callspec") else {}
        pair = chosen.get("record_settings"), chosen.get("open_index")
        if pair == ("sqlite", "qdrant"):
            return bool(servers.NEO4J_URL) and item.path.name != "test_store_cases.py"
        return pair == ("neo4j", "edge")

    items[:] = [item for item in items if not repeats(item)]


class SharedQdrant(QdrantConnection):
    """Outlives each index that uses it, so that local mode can stand for one server with several workers."""

    def close(self):
        pass


@pytest.fixture
def namespace():
    """Keeps a test's nodes and collections apart from all else on a server."""
    return f"test_{uuid4().hex}"


@pytest.fixture(scope="session")
def neo4j_driver(lacking):
    if not servers.NEO4J_URL:
        lacking(servers.NO_NEO4J)
    password = servers.NEO4J["neo4j_password"]
    auth = ("neo4j", password) if password else None
    quiet = {"telemetry_disabled": True, "notifications_min_severity": "OFF"}
    with neo4j.GraphDatabase.driver(servers.NEO4J_URL, auth=auth, **quiet) as driver:
        yield driver


@pytest.fixture
def cypher(neo4j_driver, namespace):
    """Run a statement behind the record's back. `$space` starts the owner of this test's nodes."""

    def run(statement):
        return [row.data() for row in neo4j_driver.execute_query(statement, space=namespace, database_="neo4j").records]

    yield run
    run("MATCH (n) WHERE n.owner STARTS WITH $space DETACH DELETE n")


@pytest.fixture
def neo4j_settings(cypher, namespace):
    """The settings of a record in the test Neo4j."""
    return {**servers.NEO4J, **servers.PATIENT, "namespace": namespace}


@pytest.fixture
def qdrant(namespace):
    connection = SharedQdrant(MemorySettings(**servers.QDRANT, **servers.PATIENT))
    yield connection
    with connection.client() as client:
        for each in client.get_collections().collections:
            if each.name.startswith(namespace):
                client.delete_collection(each.name)
    QdrantConnection.close(connection)


@pytest.fixture(params=["sqlite", "neo4j"])
def record_settings(request):
    return request.getfixturevalue("neo4j_settings") if request.param == "neo4j" else {}


@pytest.fixture
def rounds(record_settings):
    """`rounds(n)` is how often a test repeats a step: a fifth as often on Neo4j, unless HEARTSAY_TEST_LONG is set."""
    return lambda full: full // 5 if record_settings and not os.environ.get("HEARTSAY_TEST_LONG") else full


@pytest.fixture
def open_record(record_settings, tmp_path):
    def opened():
        if record_settings:
            return Neo4jRecord(MemorySettings(**record_settings))
        return SqliteRecord(tmp_path / "data" / "memory.sqlite3")

    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(opened()))


@pytest.fixture(params=["edge", "qdrant"])
def open_index(request, namespace, tmp_path):
    shared = request.getfixturevalue("qdrant") if request.param == "qdrant" else None
    with ExitStack() as stack:
        yield lambda: stack.enter_context(
            closing(QdrantIndex(shared, namespace) if shared else EdgeIndex(tmp_path / "data" / "index"))
        )


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_memory(open_record, open_index, clock):
    def opened(embedder=None, kind=PromptMemory, checks=CHECKS, **settings):
        chosen = MemorySettings(**{"timezone": "UTC", **settings})
        return kind(
            open_record(), open_index(), embedder or WordEmbedder(), chosen, feel=feel, clock=clock, checks=checks
        )

    return opened


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def unread(open_memory):
    """A memory whose turns wait for an extractor."""
    return open_memory(kind=Memory)


@pytest.fixture
def tell(unread, clock):
    """Say a text, and have an LLM give these answers about it. It is returned, with its requests."""

    def told(text, *answers, role="user", session="s", **options):
        clock.advance(minutes=1)
        unread.add_turn("nadia", session=session, role=role, text=text, **options)
        drain(Extractor(unread, model := ScriptedLlm(*answers or ["none"])))
        return model

    return told


@pytest.fixture
def say(memory, clock):
    """Say each text a minute after the last, and return the last turn."""

    def said(*texts, user="nadia", role="user", session="s", **options):
        for text in texts:
            clock.advance(minutes=1)
            turn = memory.add_turn(user, session=session, role=role, text=text, **options)
        return turn

    return said

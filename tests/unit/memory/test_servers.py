"""What is particular to Neo4j and to qdrant-client."""

import logging
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from heartsay.config import load_settings
from heartsay.errors import ConfigError, StoreError
from heartsay.memory import Entity, Fact, Kind, MemorySettings, Turn
from heartsay.memory.stores import SqliteRecord, open_stores
from heartsay.memory.stores.neo4j import Neo4jRecord
from heartsay.memory.types import Link, Mined
from memory_fakes import feeling

NOW = datetime(2025, 3, 1, tzinfo=UTC)
MINE = "MATCH (n) WHERE n.owner STARTS WITH $space "
WREN = Entity("person", "Wren")
WORDS = ["a", "Zoë O'Hara", '"}) DETACH DELETE n //', "$owner", "\\u0027`", "long " * 4000]


@pytest.fixture
def graph(neo4j_settings):
    with closing(Neo4jRecord(MemorySettings(**neo4j_settings))) as record:
        yield record


def tell_of_wren(record):
    turn = record.add_turn(Turn("a", "s", "user", "Wren listens.", NOW, speaker="Wren"))
    fact = Fact("Wren listens.", Kind.PERSON, "Wren", "does", "listen", feeling("joy"), ("a",), NOW, NOW)
    first = record.add_fact(replace(fact, entities=(WREN,)))
    return [turn.key, first.key, record.add_fact(replace(fact, links=(Link("eases", first.id),))).key]


def test_the_record_is_a_graph(graph, cypher):
    with graph.writing("u") as record:
        tell_of_wren(record)
        record.set_state("baseline", b"1")
    edges = cypher(
        MINE + "MATCH (n)-[e]->(m) RETURN DISTINCT [l IN labels(n) WHERE l <> 'Memory'] + type(e) "
        "+ [l IN labels(m) WHERE l <> 'Memory'] AS edge"
    )
    assert {" ".join(row["edge"]) for row in edges} == {
        *("User HAD Session", "Session HOLDS Turn", "User TOLD Fact", "User KEEPS State"),
        *("Fact FROM Turn", "Fact MENTIONS Entity", "Fact LINK Fact"),
    }


def test_forgetting_and_erasing_leave_no_words(graph, cypher, monkeypatch):
    monkeypatch.setattr("heartsay.memory.stores.neo4j_user.PAGE", 2)
    with graph.writing("u") as record:
        keys = tell_of_wren(record)
    assert "Wren" in str(cypher(MINE + "RETURN n"))
    with graph.writing("u") as record:
        record.forget(keys)
    assert "Wren" not in str(cypher(MINE + "RETURN n"))
    with graph.writing("u") as record:
        tell_of_wren(record)
        record.set_state("baseline", b"1")
    with graph.writing("u") as record:
        record.erase()
    left = cypher(MINE + "UNWIND keys(n) AS key RETURN labels(n)[0] + '.' + key AS kept")
    assert {row["kept"] for row in left} == {"Format.owner", "Format.version", "Erased.owner", "Erased.facts"}


def test_a_newer_graph_is_refused_untouched(graph, cypher, neo4j_settings):
    with graph.writing("u") as record:
        tell_of_wren(record)
    cypher(MINE + "AND n:Format SET n.version = 99")
    before = cypher(MINE + "RETURN n ORDER BY elementId(n)")
    with pytest.raises(StoreError, match=r"format 99.*upgrade"):
        Neo4jRecord(MemorySettings(**neo4j_settings))
    assert cypher(MINE + "RETURN n ORDER BY elementId(n)") == before


def test_namespaces_share_nothing(graph, neo4j_settings):
    with graph.writing("u") as record:
        tell_of_wren(record)
    settings = MemorySettings(**neo4j_settings | {"namespace": neo4j_settings["namespace"] + "_b"})
    with closing(Neo4jRecord(settings)) as other, other.reading("u") as record:
        assert (record.revision(), record.facts(), record.entities()) == (None, [], [])


def test_debug_logs_hold_no_words(graph, caplog):
    with caplog.at_level(logging.DEBUG), graph.writing("u") as record:
        tell_of_wren(record)
    assert "Wren" not in caplog.text


def test_workers_that_start_together_never_overlap_on_a_user(neo4j_settings):
    def count(_):
        with closing(Neo4jRecord(MemorySettings(**neo4j_settings))) as store:
            for _ in range(10):
                with store.writing("u") as record:
                    record.set_state("n", (seen := record.states().get("n", b"")) + b".")
        return len(seen) + 1

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(count, range(4))) == 40


def test_a_user_held_by_another_worker_times_out_cleanly(graph, neo4j_settings, monkeypatch, caplog):
    with closing(Neo4jRecord(MemorySettings(**neo4j_settings))) as other:
        monkeypatch.setattr("heartsay.memory.stores.outage.GRACE_SECONDS", 60)
        with graph.writing("u") as record:
            tell_of_wren(record)
            with monkeypatch.context() as patch, pytest.raises(StoreError, match="busy with an import"):
                patch.setattr(other._bolt, "_seconds", 0.5)
                with other.reading("u"):
                    pass
            with other.reading("someone else") as theirs:
                assert theirs.revision() is None
        with other.reading("u") as record:
            assert len(record.facts()) == 2
    assert not [each for each in caplog.records if each.levelno >= logging.WARNING]


def random_step(record, chance, number):
    """One write, chosen by `chance` from what the record holds."""
    turns, facts = list(record.all_turns()), record.facts(history=True)
    word, when = chance.choice(WORDS), NOW + timedelta(days=chance.randrange(3))

    def some(items):
        return tuple(chance.sample(items, chance.randint(0, min(len(items), 3))))

    edges = {
        "sources": some([turn.id for turn in turns]),
        "evidence": some(WORDS),
        "entities": some([Entity("person", each) for each in WORDS]),
        "links": some([Link(relation, fact.id) for fact in facts for relation in ("eases", "replaces")]),
    }
    match chance.choice(["turn"] * 3 + ["fact"] * 2 + ["update", "linked", "mine", "rewrite", "forget", "state"]):
        case "fact":
            record.add_fact(
                Fact(word, Kind.GOAL, "s", "r", word, feeling("joy"), **edges, valid_from=when, recorded_at=NOW)
            )
        case "update" if facts:
            record.update_fact(replace(chance.choice(facts), value=word, valid_to=chance.choice([None, NOW]), **edges))
        case "linked" if facts:
            return record.facts_linked_to(chance.choice(facts).key)
        case "mine" if turns:
            record.mark_mined(chance.choice(turns).id, chance.choice(list(Mined)), chance.randrange(3))
        case "rewrite" if turns:
            record.rewrite_turn(replace(chance.choice(turns), text=word))
        case "forget":
            record.forget(some([each.key for each in turns + facts]))
        case "state":
            record.set_state(word[:20], chance.choice([None, b"", b"\0\xff"]))
        case _:
            role, speaker = chance.choice(["user", "user", "assistant"]), chance.choice([None, "Ana", "Bo"])
            turn = record.add_turn(Turn(str(number), chance.choice("xyz"), role, word, when, speaker=speaker))
            record.keep_vectors([(turn.key, b"d", np.full(2, number, np.float32))])
            return turn


def everything(record):
    turns, revision = list(record.all_turns()), record.revision()
    keys = [each.key for each in [*turns, *record.facts(history=True)]]
    return (
        *(turns, record.facts(), record.facts(history=True), record.by_key(keys), revision and revision.number),
        *(record.changes(3, 5), record.latest_turns(3), record.speakers(), record.backlog(3, 2), record.states()),
        *(record.facts_on("s", "r"), record.facts_on("s", "r", WORDS[-1]), record.entities()),
        record.facts_from([turn.id for turn in turns[:3]]),
        record.facts_about(Entity("person", WORDS[-1])),
        {key: list(vector) for key, vector in record.vectors(dict.fromkeys(keys, b"d")).items()},
    )


@pytest.mark.parametrize("seed", range(3))
def test_neo4j_answers_as_sqlite_does(graph, tmp_path, monkeypatch, seed):
    monkeypatch.setattr("heartsay.memory.stores.neo4j_user.PAGE", 4)

    def history(store):
        chance = random.Random(seed)
        for number in range(60):
            with store.writing("u") as record:
                answer = random_step(record, chance, number)
            with store.reading("u") as record:
                seen = everything(record) if number % 6 == 5 else None
            yield answer, seen

    with closing(SqliteRecord(tmp_path / "memory.sqlite3")) as sqlite:
        for ours, theirs in zip(history(graph), history(sqlite), strict=True):
            assert ours == theirs


@pytest.mark.parametrize(
    ("wrong", "message"),
    [({"neo4j_user": "nobody"}, "refused the login"), ({"neo4j_database": "absent"}, "no such database")],
)
def test_a_wrong_setting_is_named(neo4j_settings, tmp_path, wrong, message):
    with pytest.raises(StoreError, match=message) as raised:
        open_stores(tmp_path, MemorySettings(**neo4j_settings | wrong))
    assert neo4j_settings["neo4j_password"] not in str(raised.value)


def test_a_server_that_is_not_there_is_named(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(StoreError, match=f"^Neo4j at bolt://{address} cannot be reached: .*neo4j_url.$"):
            open_stores(tmp_path, MemorySettings(neo4j_url=f"bolt://{address}"))
        record, index = open_stores(tmp_path, MemorySettings(qdrant_url=f"http://{address}"))
        message = f"^Qdrant at http://{address} cannot be reached: .*qdrant_url.$"
        with closing(record), closing(index), pytest.raises(StoreError, match=message), index.of("u"):
            pass


@pytest.mark.parametrize("setting", [{"neo4j_url": "bolt://127.0.0.1"}, {"qdrant_url": ":memory:"}])
def test_a_missing_client_says_how_to_install_it(tmp_path, monkeypatch, setting):
    monkeypatch.setattr("heartsay.memory.stores.opening.find_spec", lambda _: None)
    with pytest.raises(StoreError, match=r"pip install .*\[servers\]"):
        open_stores(tmp_path, MemorySettings(**setting))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("neo4j_url", url) for url in ("localhost:7687", "http://localhost:7474", "bolt://", "bolt://a:b@localhost")),
        *(("qdrant_url", url) for url in ("localhost", "http://localhost:port", "http://[::1")),
        ("namespace", "a/b"),
        ("server_timeout_seconds", "0"),
    ],
)
def test_a_bad_address_is_refused(name, value):
    with pytest.raises(ConfigError, match=f"memory.{name}"):
        load_settings(overrides={f"memory.{name}": value})

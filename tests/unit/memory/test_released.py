"""What release 0.1.0 (commit 7555e69) wrote still opens whole. Never write the files in `released/` again."""

import base64
import json
import shutil
from pathlib import Path

from extraction_fakes import ClauseLlm, drain
from heartsay.memory import Extractor, ImportReport, Memory, MemorySettings
from memory_fakes import WordEmbedder, feel

RELEASED = Path(__file__).with_name("released")
LINES = [json.loads(line) for line in (RELEASED / "nadia.jsonl").read_text().splitlines()]


def assert_whole(memory, user):
    """Every field that the release exported is as it was. Fact ids count by their order, as import renumbers them."""
    lines = list(memory.export(user))
    ids = {old["id"]: new["id"] for old, new in zip(LINES, lines, strict=True) if old.get("type") == "fact"}
    for old, new in zip(LINES[1:], lines[1:], strict=True):
        if old["type"] == "fact":
            old = old | {"id": ids[old["id"]], "links": [[relation, ids[id]] for relation, id in old["links"]]}
        assert {name: new[name] for name in old} == old
    assert "Crumb" in memory.recall(user, "What is my cat called?")[0].text


def test_a_released_store_opens_whole(tmp_path):
    shutil.copy(RELEASED / "memory.sqlite3", tmp_path)
    with Memory.open(tmp_path, WordEmbedder(), MemorySettings(timezone="UTC"), feel=feel) as memory:
        assert_whole(memory, "nadia")
        assert {fact.id for fact in memory.facts("nadia", history=True)} == {f"f{n}" for n in range(1, 11) if n != 5}
        assert [fact.text for fact in memory.facts("piet")] == ["I keep bees."]
        memory.erase("nadia")
        assert [fact.id for fact in memory.add_fact("nadia", "I like plums.")] == ["f11"]


def test_a_released_export_imports_whole(unread):
    assert unread.import_file("u", RELEASED / "nadia.jsonl") == ImportReport(LINES[0]["turns"], 0)
    assert_whole(unread, "u")


def test_reading_released_turns_again_repeats_no_fact_and_revives_none(unread):
    unread.import_file("u", RELEASED / "nadia.jsonl")
    before = [(fact.text, fact.status) for fact in unread.facts("u", history=True)]
    assert unread.backlog("u")
    drain(Extractor(unread, ClauseLlm()), "u")
    assert [(fact.text, fact.status) for fact in unread.facts("u", history=True)] == before


def test_a_released_graph_opens_whole(neo4j_driver, neo4j_settings, cypher, namespace, tmp_path):
    """`graph.json` is every node and edge that the release wrote for `nadia.jsonl`, in the namespace "released"."""
    graph = json.loads((RELEASED / "graph.json").read_text())
    ids = []
    for labels, values in graph["nodes"]:
        values["owner"] = values["owner"].replace("released", namespace)
        values |= {name: base64.b64decode(each["base64"]) for name, each in values.items() if isinstance(each, dict)}
        made = neo4j_driver.execute_query(f"CREATE (n:{':'.join(labels)} $values) RETURN elementId(n)", values=values)
        ids.append(made.records[0][0])
    for start, kind, end, values in graph["edges"]:
        join = f"MATCH (a), (b) WHERE elementId(a) = $a AND elementId(b) = $b CREATE (a)-[:{kind} $values]->(b)"
        neo4j_driver.execute_query(join, a=ids[start], b=ids[end], values=values)
    with Memory.open(tmp_path, WordEmbedder(), MemorySettings(timezone="UTC", **neo4j_settings), feel=feel) as memory:
        assert_whole(memory, "nadia")
        assert memory.add_fact("nadia", "I like plums.")[0].evidence == ("I like plums.",)
    assert cypher("MATCH (f:Format {owner: $space}) RETURN f.version AS version") == [{"version": 2}]

"""The embedded stores on disk: permissions, formats, crashes and other processes."""

import json
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from extraction_fakes import PromptMemory
from heartsay.errors import StoreError
from heartsay.memory import MemorySettings
from heartsay.memory.corrections import CORRECTING
from heartsay.memory.stores import SqliteRecord
from memory_fakes import WordEmbedder, feel


def opened(folder, embedder=None):
    return PromptMemory.open(folder, embedder or WordEmbedder(), MemorySettings(), feel=feel)


def tell(folder, text):
    with opened(folder) as memory:
        memory.add_turn("u", session="s", role="user", text=text)


def recalled(memory, query):
    return [each.text for each in memory.recall("u", query) if each.relevant]


def test_only_the_owner_can_read_anything(tmp_path):
    tell(tmp_path / "data", "I keep bees.")
    assert [path for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077] == []


def test_a_user_id_is_never_a_path(tmp_path):
    with opened(tmp_path / "a" / "data") as memory:
        memory.add_turn("../../../out", session="s", role="user", text="I keep bees.")
    assert not [path for path in tmp_path.rglob("*") if path.name.startswith("out")]


def test_erasing_leaves_not_even_the_name(tmp_path):
    with opened(tmp_path) as memory:
        memory.add_fact("nadia@example.org", "I keep bees.")
        memory.erase("nadia@example.org")
    held = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"nadia" not in held and b"bees" not in held


def test_a_newer_format_is_refused_untouched(tmp_path):
    tell(tmp_path, "I keep bees.")
    path = tmp_path / "memory.sqlite3"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    before = path.read_bytes(), sorted(tmp_path.rglob("*"))
    with pytest.raises(StoreError, match=r"format 99.*upgrade"):
        opened(tmp_path)
    assert (path.read_bytes(), sorted(tmp_path.rglob("*"))) == before


def test_a_store_of_format_1_opens(tmp_path):
    shutil.copy(Path(__file__).with_name("format1.sqlite3"), tmp_path / "memory.sqlite3")
    with opened(tmp_path) as memory:
        facts = {fact.text: fact.status for fact in memory.facts("u", history=True)}
        assert facts == {
            "I live in Ghent.": "closed",
            "My cat is called Biscuit.": "current",
            "I've moved to Porto.": "current",
        }
        assert recalled(memory, "What is my cat called?") == ["My cat is called Biscuit."]
        assert memory.get_state("u", "baseline") == b"\0\1"
        memory.add_turn("u", session="s1", role="user", text="Biscuit is my cat's name.")
        assert [len(fact.sources) for fact in memory.facts("u") if "Biscuit" in fact.text] == [2]


def test_a_damaged_or_foreign_file_is_refused_untouched(tmp_path):
    path = tmp_path / "memory.sqlite3"
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE recipes (name)")
    with pytest.raises(StoreError, match="not a Heartsay memory"):
        opened(tmp_path)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match="damaged"):
        opened(tmp_path)
    assert path.read_bytes() == b"not a database" * 100


def test_a_file_in_place_of_the_folder_is_explained(tmp_path):
    (tmp_path / "data").touch()
    with pytest.raises(StoreError, match="--data-dir"):
        opened(tmp_path / "data")


def test_a_busy_store_says_so(tmp_path):
    path = tmp_path / "memory.sqlite3"
    with (
        closing(SqliteRecord(path)) as first,
        closing(SqliteRecord(path, busy_seconds=0)) as second,
        first.writing("u"),
        pytest.raises(StoreError, match="in use"),
        second.writing("u"),
    ):
        pass


def test_case_writer_blocks_readers(tmp_path):
    tell(tmp_path, "I keep bees.")
    path, waiting = tmp_path / "memory.sqlite3", threading.Event()

    def write():
        waiting.set()
        with ours.writing("other") as record:
            record.set_state("key", b"1")

    with closing(SqliteRecord(path)) as theirs, closing(SqliteRecord(path, busy_seconds=60)) as ours:
        with ThreadPoolExecutor() as pool, theirs.writing("u") as importing:
            importing.set_state("large", bytes(5_000_000))
            turn = pool.submit(write)
            waiting.wait()
            with pytest.raises(TimeoutError):
                turn.result(0.1)
            with ours.reading("u") as record:
                assert len(record.facts()) == 1
            assert not turn.done()
        turn.result()


@pytest.mark.parametrize(
    ("table", "column"),
    [
        *(("turns", column) for column in ("text", "feeling", "role", "session", "time", "mined")),
        *(("facts", column) for column in ("text", "feeling", "kind", "value", "valid_from")),
    ],
)
def test_case_damaged_row(tmp_path, caplog, table, column):
    for text in ("I keep bees.", "I like figs \ufffd."):
        tell(tmp_path, text)
    with closing(sqlite3.connect(tmp_path / "memory.sqlite3")) as db, db:
        query = f"SELECT key, {column}, {'id' if table == 'turns' else 'key'} FROM {table} ORDER BY key"
        key, value, id = db.execute(query).fetchone()
        if isinstance(value, str):
            db.execute(
                f"UPDATE {table} SET {column} = CAST(? AS TEXT) WHERE key = ?", (b"\xff" + value.encode()[1:], key)
            )
        else:
            db.execute(f"UPDATE {table} SET {column} = ? WHERE key = ?", (0x7F << 56, key))
    id = id if table == "turns" else f"f{id}"
    shutil.rmtree(tmp_path / "index")
    with opened(tmp_path) as memory:
        lines = list(memory.export("u"))
        (warning,) = caplog.messages
        assert f"{id} is damaged" in warning and "bees" not in warning
        assert [" keep bees." in line["text"] for line in lines[1:]] == [True, False] * 2
        (tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, lines)))
        assert memory.import_file("copy", tmp_path / "export.jsonl").imported == 2
        assert recalled(memory, "figs")
        memory.forget("u", id)
        assert id not in [line.get("id") for line in memory.export("u")]


def test_case_emptied_record(tmp_path, caplog):
    tell(tmp_path, "I keep bees.")
    path = tmp_path / "memory.sqlite3"
    path.write_bytes(b"")
    for _ in range(2):
        with pytest.raises(StoreError, match=r"record is missing.*backup"):
            opened(tmp_path)
    assert path.read_bytes() == b""
    path.unlink()
    with opened(tmp_path) as memory:
        assert "record is missing" in caplog.text
        assert memory.facts("u") == []


def test_a_kill_before_the_first_write_is_no_loss(tmp_path, caplog):
    (tmp_path / "memory.sqlite3").touch()
    tell(tmp_path, "I keep bees.")
    assert not caplog.text


@pytest.mark.parametrize("victim", ["cursor.json", "edge_config.json", "segment.json", "*.mappings"])
def test_a_damaged_index_is_rebuilt_without_the_model(tmp_path, victim):
    tell(tmp_path, "I keep bees.")
    next(tmp_path.rglob(victim)).write_bytes(b"")
    with opened(tmp_path, embedder := WordEmbedder()) as memory:
        assert recalled(memory, "bees") == ["I keep bees."]
    assert embedder.embedded == ["bees", CORRECTING]


def test_the_index_follows_a_record_restored_from_a_backup(tmp_path):
    tell(tmp_path, "I keep bees.")
    backup = (tmp_path / "memory.sqlite3").read_bytes()
    tell(tmp_path, "I like plums. I like figs. I like pears.")
    (tmp_path / "memory.sqlite3").write_bytes(backup)
    tell(tmp_path, "I own goats.")
    with opened(tmp_path) as memory:
        assert recalled(memory, "goats") == ["I own goats."]


def test_a_turn_outlasts_an_index_that_has_no_room(tmp_path, monkeypatch, caplog):
    with opened(tmp_path) as memory:
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
            memory.add_turn("u", session="s", role="user", text="I keep bees.")
        assert "is full" in caplog.text
        assert "bees" not in caplog.text
        assert recalled(memory, "bees") == ["I keep bees."]

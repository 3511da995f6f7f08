"""Importing files as people save them."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from heartsay.errors import InputError
from heartsay.memory import ImportReport
from heartsay.memory.importers import read_history, read_records
from heartsay.memory.importers.turns import FIELDS
from heartsay.memory.stores import batches

TOKYO = ZoneInfo("Asia/Tokyo")
WHEN = datetime(2025, 3, 11, 9, 30, tzinfo=UTC)


def read_turns(path, now=WHEN):
    return read_history(path, read_records(path, 1), TOKYO, now).turns


def row(id, text="I keep bees.", **fields):
    return {"id": id, "session": "s", "time": "2025-03-11T09:30:00Z", "role": "user", "text": text, **fields}


def lines(*rows):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in rows)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "turns.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


ROWS = [row("a", "Zoë\u2028waves."), row("b", role="Assistant", speaker="")]
FORMS = {
    "bom": lines(*ROWS).encode("utf-8-sig"),
    "joined boms": b"".join(lines(each).encode("utf-8-sig") for each in ROWS),
    "utf-16": lines(*ROWS).encode("utf-16"),
    "crlf and blanks": "\r\n" + lines(*ROWS).replace("\n", "\r\n \r\n"),
    "cr": lines(*ROWS).replace("\n", "\r"),
    "array": json.dumps(ROWS),
    "pretty array": json.dumps(ROWS, indent=2),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(saved, form):
    turns = read_turns(saved(FORMS[form]))
    expected = [("a", "user", "Zoë\u2028waves.", None), ("b", "assistant", "I keep bees.", None)]
    assert [(turn.id, turn.role, turn.text, turn.speaker) for turn in turns] == expected


@pytest.mark.parametrize(
    "time",
    [
        *("2025-03-11t09:30:00.000z", "2025-03-11T04:30-05:00", "2025-03-11 18:30", "2025-03-11 09:30 UTC"),
        *("20250311T093000.000Z", "20250311T1830", "2025-03-11 18:30:00,0"),
        *(1741685400, 1741685400.0, "1741685400", 1741685400_000, 1741685400_000_000_000),
    ],
)
def test_every_spelling_of_a_time(saved, time):
    assert read_turns(saved(lines(row(1, time=time))))[0].time == WHEN


@pytest.mark.parametrize(
    "time",
    [
        *("202503110930", 202503110930, 202503110930.0, "2025031109", "20250311093000", "2503110930", "250311093000"),
        *("110320250930", "2025-03-11 09.30", "2025-03-11T09,30", "2025-03-11T09:30.5", "20250311T0930.5"),
        "2025-03-11+01:00",
    ],
)
def test_case_compact_times(saved, time):
    with pytest.raises(InputError, match="line 2: The time"):
        read_turns(saved(lines(row(1), row(2, time=time))))


@pytest.mark.parametrize(
    ("time", "seconds"), [(2025031109, 2025031109), (852076800_000, 852076800), (2524608000, 2524608000)]
)
def test_an_epoch_time_that_is_past_or_no_date_is_read(saved, time, seconds):
    (turn,) = read_turns(saved(lines(row(1, time=time))), now=WHEN.replace(year=2040))
    assert turn.time.timestamp() == seconds


def test_a_turn_may_have_the_fields_of_a_chat(saved):
    assert len(read_turns(saved(lines(row(1, chat={}, mapping={}, title="Bees", create_time=0))))) == 1


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"id": "x", "text": "cut off"', "not valid JSON"),
        ("[1]", "not a turn"),
        ('{"id": "x"}', "no session, time, role, text"),
        (lines(row("x", role="system")), "role"),
        (lines(row("x", time="01/02/2024")), "ISO 8601"),
        (lines(row("x", time=True)), "ISO 8601"),
        (lines(row("x", time="0001-01-01")), "year"),
        (lines(row("x", " ")), "empty"),
        (lines(row("x", 5)), "not a string"),
        (lines(row("a", "Other words.")), "another turn"),
        ('{"a":' * 100_000, "nested"),
        (b'{"text": "caf\xe9"}', "UTF-8"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_record_is_named_and_nothing_is_imported(memory, saved, bad, cause):
    bad = bad if isinstance(bad, bytes) else bad.encode()
    path = saved(lines(row("a")).encode() + b"\n" + bad + b"\n" + lines(row("z")).encode())
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        memory.import_file("u", path)
    assert memory.recall("u", "bees") == []


def test_unusable_files(open_memory, saved, tmp_path):
    memory = open_memory(max_import_mb=0.001)
    for content, cause in [("", "no turns"), (" " * 1001, "max_import_mb"), (f"[{lines(row(1))}", "closed")]:
        with pytest.raises(InputError, match=cause):
            memory.import_file("u", saved(content))
    for path in (tmp_path, tmp_path / "missing"):
        with pytest.raises(InputError, match="Cannot read"):
            memory.import_file("u", path)


def test_import_twice_adds_only_what_is_new(memory, saved):
    assert memory.import_file("u", saved(lines(row("t1"), row("t1")))) == ImportReport(1, 1)
    assert memory.import_file("u", saved(lines(row("t1"), row("t2", "So sad today.")))) == ImportReport(1, 1)
    assert [fact.sources for fact in memory.facts("u")] == [("t1",)]
    found = memory.recall("u", "sad")[0]
    assert (found.sources, found.feeling.family, found.time) == (("t2",), "sadness", WHEN)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="No named pipes.")
def test_an_export_can_come_through_a_pipe(memory, say, tmp_path):
    say("I keep bees.")
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        pool.submit(pipe.write_text, lines(*memory.export("nadia")))
        assert memory.import_file("u", pipe) == ImportReport(1, 0)
    assert memory.facts("u") == memory.facts("nadia")


def test_an_import_does_not_starve_turns(memory, open_record, saved, monkeypatch):
    monkeypatch.setattr(batches, "HOLD_SECONDS", 0.05)
    other, stored, had_a_turn = open_record(), [], threading.Event()
    with other.reading("u") as record:
        kind, store = type(record), type(record).add_turn

    def slowly(record, turn):
        stored.append(turn)
        had_a_turn.wait(0.05)
        return store(record, turn)

    monkeypatch.setattr(kind, "add_turn", slowly)
    with ThreadPoolExecutor() as pool:
        importing = pool.submit(memory.import_file, "u", saved(lines(*(row(n, role="assistant") for n in range(100)))))
        while not stored and not importing.done():
            time.sleep(0.01)
        with other.writing("u") as record:
            assert 0 < len(list(record.all_turns())) < 100
        had_a_turn.set()
    assert importing.result() == ImportReport(100, 0)


@pytest.mark.parametrize("as_export", [False, True])
def test_an_interrupted_import_is_completed_by_the_next(memory, saved, monkeypatch, as_export):
    monkeypatch.setattr("heartsay.memory.importing.CHUNK", 1)
    monkeypatch.setattr(batches, "HOLD_SECONDS", 0)
    monkeypatch.setattr(batches, "PAUSE_SECONDS", 0)
    path = saved(lines(row(1, "I live in Ghent."), row(2, "I live in Porto."), row(3)))
    memory.import_file("whole", path)
    path = saved(lines(*memory.export("whole"))) if as_export else path

    def interrupt(task, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        memory.import_file("u", path, progress=interrupt)
    assert 0 < memory.import_file("u", path).imported < 3
    assert list(memory.export("u")) == list(memory.export("whole"))


def test_speakers_keep_their_own_facts_and_are_found_by_name(memory, saved):
    rows = row(1, "I live in Ghent.", speaker="Ana Reis"), row(2, "I live in Porto.", speaker="Bo")
    memory.import_file("u", saved(lines(*rows)))
    assert len(memory.facts("u")) == 2
    assert memory.recall("u", "Where does Ana live?")[0].sources == ("1",)
    assert memory.recall("u", "Where is Bo's home?")[0].sources == ("2",)


ANY = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.integers())


@settings(derandomize=True, max_examples=200, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.binary() | st.dictionaries(st.sampled_from([*FIELDS, "speaker"]), ANY).map(lambda odd: json.dumps(row(1) | odd))
)
def test_any_file_gives_turns_or_one_line(saved, content):
    try:
        assert read_turns(saved(content))
    except InputError as error:
        assert len(str(error).splitlines()) == 1

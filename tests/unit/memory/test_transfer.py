"""Moving a user whole between records."""

import json
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from heartsay.errors import InputError
from heartsay.memory import Entity, Fact, ImportReport, Kind, MemorySettings, Turn
from heartsay.memory.importing import Importer
from heartsay.memory.stores import SqliteRecord
from heartsay.memory.transfer import export_user
from heartsay.memory.types import Link, Mined, Span
from heartsay.vocabulary import no_progress
from memory_fakes import feeling

NOW = datetime(2025, 3, 1, 9, 30, 0, 123456, UTC)
LATER = NOW + timedelta(days=90)
GHENT = Fact("I live in Ghent.", Kind.PROFILE, "self", "home", "ghent", feeling("joy"), ("a",), NOW, NOW)


@pytest.fixture
def home(tmp_path):
    with closing(SqliteRecord(tmp_path / "home.sqlite3")) as store:
        with store.writing("nadia") as record:
            record.add_turn(Turn("a", "one", "user", "I live in Ghent.", NOW, feeling("joy"), "Zoë", mined=Mined.MODEL))
            record.add_turn(Turn("c", "two", "user", "I've moved\u2028to\nPorto.", LATER, feeling("fear"), attempts=2))
            record.add_turn(Turn("b", "one", "assistant", "How is", NOW, interrupted=True))
            old = record.add_fact(replace(GHENT, valid_to=LATER, closed_at=LATER))
            new = replace(GHENT, text="I've moved.", value="porto", sources=("c", "a"), valid_from=LATER, speaker="Zoë")
            new = replace(new, happens=Span(NOW, LATER), origin="model", confidence=0.5, followed_up_at=LATER)
            record.add_fact(replace(new, entities=(Entity("place", "Porto"),), links=(Link("replaces", old.id),)))
            record.set_state("baseline", b"\0\xff")
        yield store


def exported(store, user):
    with store.reading(user) as record:
        return list(export_user(record))


def whole(store, user):
    with store.reading(user) as record:
        return list(record.all_turns()), record.facts(history=True), record.states()


@pytest.fixture
def load(tmp_path):
    def loaded(store, user, lines, encoding="utf-8", progress=no_progress):
        path = tmp_path / "export.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding)
        # An export needs no model.
        return Importer(store, user, None, None, None, progress).run(path, MemorySettings(), LATER)

    return loaded


def test_a_user_moves_whole_there_and_back(home, open_record, load):
    away = open_record()
    assert load(away, "n", exported(home, "nadia")) == ImportReport(3, 0)
    load(home, "back", exported(away, "n"))
    assert whole(home, "nadia") == whole(away, "n") == whole(home, "back")


def test_importing_twice_changes_nothing(home, open_record, load):
    load(away := open_record(), "n", exported(home, "nadia"))
    with away.reading("n") as record:
        before = record.revision()
    assert load(away, "n", exported(home, "nadia")) == ImportReport(0, 3)
    with away.reading("n") as record:
        assert record.revision() == before


def test_an_export_merges_with_what_is_there(home, open_record, load):
    with (away := open_record()).writing("n") as record:
        record.add_turn(Turn("a", "one", "user", "I live in Ghent.", NOW))
        record.add_fact(replace(GHENT, text="I keep bees.", relation="keeps", value="bees"))
        ghent = record.add_fact(GHENT)
        record.set_state("baseline", b"newer")
    assert load(away, "n", exported(home, "nadia")) == ImportReport(2, 1)
    _, facts, states = whole(away, "n")
    assert [(fact.value, fact.valid_to) for fact in facts] == [("bees", None), ("ghent", LATER), ("porto", None)]
    assert facts[-1].links == (Link("replaces", ghent.id),)
    assert states == {"baseline": b"newer"}


@pytest.mark.parametrize(
    ("story", "current"),
    [
        (["file: I live in York.", "I live in Bristol."], ["I live in Bristol."]),
        (["I live in Bristol.", "file: I live in York."], ["I live in York."]),
        (["file: I live in York.", "I live in Bristol.", "I live in Hull."], ["I live in Hull."]),
        (["I live in Bristol.", "file: I live in York.", "I live in Bristol."], ["I live in Bristol."]),
        (["file: I live in York.", "I live in Bristol.", "file: I live in York."], ["I live in York."]),
    ],
)
def test_case_import_older(memory, say, tmp_path, story, current):
    for text in story:
        say(text.removeprefix("file: "), user="elsewhere" if text.startswith("file: ") else "nadia")
    (path := tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, memory.export("elsewhere"))))
    memory.import_file("nadia", path)
    once = list(memory.export("nadia"))
    assert [fact.text for fact in memory.facts("nadia")] == current
    first, second = memory.facts("nadia", history=True)[:2]
    if len(story) == 2:
        assert (first.valid_to, second.links) == (second.valid_from, (Link("replaces", first.id),))
    memory.import_file("nadia", path)
    assert list(memory.export("nadia")) == once


def test_what_is_forgotten_during_an_import_stays_forgotten(home, open_record, load):
    def forget(task, done, total):
        with away.writing("n") as record:
            record.forget([turn.key for turn in record.turns(["c"]).values()])

    load(away := open_record(), "n", exported(home, "nadia"), progress=forget)
    assert [fact.value for fact in whole(away, "n")[1]] == ["ghent"]


@pytest.mark.parametrize(
    ("line", "change", "cause"),
    [
        (1, {"heartsay_export": 2}, "line 1: .*version 2.*upgrade"),
        (2, {"time": "soon"}, "line 2: .*'time'"),
        (2, {"type": "dream"}, "line 2: .*'type'"),
        (3, {"text": " "}, "line 3: .*empty"),
        (3, {"id": "a"}, "line 3: .*another turn"),
        (5, {"sources": ["z"]}, "line 5: .*lacks"),
        (6, {"links": [["eases", "f9"]]}, "line 6: .*lacks"),
        (6, {"id": "f1"}, "line 5: .*two facts"),
        (7, {"base64": "?"}, "line 7: .*'base64'"),
        (7, None, "line 6: .*0 states"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(home, load, line, change, cause):
    lines = exported(home, "nadia")
    lines[line - 1 : line] = [lines[line - 1] | change] if change else []
    with pytest.raises(InputError, match=cause):
        load(home, "n", lines)
    assert whole(home, "n") == ([], [], {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_is_told_from_a_list_of_turns(home, load, encoding):
    load(home, "n", [exported(home, "nadia")], encoding)
    assert whole(home, "n") == whole(home, "nadia")


ODD = st.sampled_from(["\ud800", "0001-01-01T00:00+14:00", ["9999-12-31T23:59-14:00"] * 2, 1 << 70, {"label": ""}])
ANY = ODD | st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.text())


@settings(max_examples=200, suppress_health_check=list(HealthCheck))
@given(data=st.data(), value=ANY)
def test_any_change_gives_a_sound_record_or_one_line(home, load, data, value):
    lines = exported(home, "nadia")
    line = data.draw(st.sampled_from(lines))
    line[data.draw(st.sampled_from(list(line)))] = value
    try:
        load(home, "n", lines)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert len(exported(home, "n")) == len(lines)
        with home.writing("n") as record:
            record.erase()

"""What every back end of the record must do."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from heartsay.errors import StoreError
from heartsay.memory import Entity, Fact, Kind, Turn
from heartsay.memory.types import Link, Mined, Span
from memory_fakes import feeling

NOW = datetime(2025, 3, 1, tzinfo=UTC)
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=30)
WREN = Entity("person", "Wren")


def turn(id, text="Hello.", **fields):
    return Turn(**{"id": id, "session": "s", "role": "user", "text": text, "time": NOW, **fields})


def fact(text, *sources, **fields):
    return Fact(text, Kind.PERSON, "self", "knows", text, feeling("joy"), sources, NOW, NOW, **fields)


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(user=TEXT, id=TEXT, text=TEXT, speaker=TEXT, time=st.datetimes(timezones=st.just(UTC)))
def test_any_text_and_time_come_back_unchanged(open_record, user, id, text, speaker, time):
    user += uuid4().hex
    store = open_record()
    with store.writing(user) as record:
        stored = record.add_turn(turn(id, text, session=text, speaker=speaker, time=time))
    with store.reading(user) as record:
        assert record.turns([id]) == {id: stored}
        assert record.speakers() == [speaker]
    with store.reading(user + "' OR 1=1 --") as record:
        assert record.turns([id]) == record.by_key([stored.key]) == {}
    store.close()


def test_a_fact_keeps_every_field_and_edge(open_record):
    with open_record().writing("u") as record:
        record.add_turn(turn("b"))
        record.add_turn(turn("a"))
        first = record.add_fact(fact("first", "a"))
        full = fact("second", "b", "a", entities=(WREN,), links=(Link("eases", first.id),), confidence=0.5)
        full = record.add_fact(replace(full, happens=Span(NOW, NOW + timedelta(1)), origin="model"))
        closed = replace(full, valid_to=NOW + timedelta(2), closed_at=NOW + timedelta(3), followed_up_at=NOW)
        record.update_fact(closed)
    with open_record().reading("u") as record:
        assert record.facts() == [first]
        assert record.facts(history=True) == [first, closed]
        assert record.facts_about(WREN) == record.facts_from(["b"]) == [closed]
        assert record.entities() == [WREN]


def test_a_failed_transaction_leaves_nothing(open_record):
    store = open_record()
    with pytest.raises(KeyboardInterrupt), store.writing("u") as record:
        record.add_turn(turn("a"))
        raise KeyboardInterrupt
    with store.reading("u") as record:
        assert record.revision() is None


def test_changes_page_through_writes_and_rewrites(open_record):
    with open_record().writing("u") as record:
        a = record.add_turn(turn("a"))
        known = record.add_fact(fact("known", "a"))
        b = record.add_turn(turn("b"))
        record.update_fact(edited := replace(known, text="edited"))
        page, reached = record.changes(0, 2)
        assert page == [a, b]
        assert record.changes(reached, 2) == ([edited], record.revision().number)


def test_turns_of_interleaved_sessions_have_their_own_neighbours(open_record):
    with open_record().writing("u") as record:
        a, other, b = (record.add_turn(turn(id, session=session)) for id, session in ("a1", "x2", "b1"))
    assert b.key == a.key + 1
    assert abs(other.key - a.key) > 1000


def test_the_backlog_skips_the_assistant_the_mined_and_the_hopeless(open_record):
    with open_record().writing("u") as record:
        for id in "abc":
            record.add_turn(turn(id))
        record.add_turn(turn("d", role="assistant"))
        record.mark_mined("a", Mined.MODEL, 1)
        record.mark_mined("b", Mined.RULES, 3)
        assert [each.id for each in record.backlog(10, max_attempts=3)] == ["c"]


def test_forgetting_leaves_no_trace_in_any_file(open_record, tmp_path):
    store = open_record()
    with store.writing("u") as record:
        told = record.add_turn(turn("a", "Wren listens. " * 2000))
        kept = record.add_turn(turn("b", "I keep bees."))
        known = record.add_fact(fact("Wren listens.", "a", entities=(WREN,)))
        record.keep_vectors([(told.key, b"digest", np.ones(4, np.float32))])
        before = record.revision()
    with store.writing("u") as record:
        record.forget([told.key, known.key])
        record.keep_vectors([(told.key, b"digest", np.ones(4, np.float32))])
        assert record.changes(0, 10)[0] == [kept]
        assert record.vectors({told.key: b"digest"}) == {}
        assert record.revision().epoch != before.epoch
        assert record.add_fact(fact("new", "b")).id != known.id
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"Wren" in path.read_bytes()]


def test_a_rewritten_turn_keeps_its_place_and_none_of_its_words(open_record, tmp_path):
    store = open_record()
    with store.writing("u") as record:
        told = record.add_turn(turn("a", "Wren listens. " * 2000 + "I keep bees."))
        reply = record.add_turn(turn("b", role="assistant"))
        known = record.add_fact(fact("I keep bees.", "a"))
        record.keep_vectors([(told.key, b"digest", np.ones(4, np.float32))])
        before = record.revision()
    with store.writing("u") as record:
        record.rewrite_turn(shorter := replace(told, text="I keep bees."))
    with store.reading("u") as record:
        assert list(record.all_turns()) == [shorter, reply]
        assert (record.facts_from(["a"]), record.vectors({told.key: b"digest"})) == ([known], {})
        assert record.revision().epoch != before.epoch
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"Wren" in path.read_bytes()]


@pytest.mark.parametrize(
    "write",
    [
        lambda record: record.add_turn(turn("a", "Wren listens.")),
        lambda record: record.add_fact(fact("Wren listens.", "missing")),
        lambda record: record.add_fact(fact("Wren listens.", "a", links=(Link("eases", "f9"),))),
    ],
    ids=["a turn's id twice", "a missing source", "a missing link"],
)
def test_a_write_that_would_break_the_graph_is_refused(open_record, write):
    store = open_record()
    with store.writing("u") as record:
        first = record.add_turn(turn("a"))
    with pytest.raises(StoreError) as raised, store.writing("u") as record:
        write(record)
    assert "Wren" not in str(raised.value)
    with store.reading("u") as record:
        assert record.changes(0, 10)[0] == [first]

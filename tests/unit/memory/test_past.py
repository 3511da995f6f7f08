"""Listing, reading and marking past conversations, on each record."""

import json
from datetime import UTC, datetime, timedelta

from heartsay.memory import TurnFilter

START = datetime(2025, 3, 3, 9, tzinfo=UTC)


def talk(memory, session, day, *lines, user="nadia"):
    """The lines alternate, from the person's."""
    for place, text in enumerate(lines):
        role, time = ("user", "assistant")[place % 2], START + timedelta(days=day, minutes=place // 2)
        reasons = {"intent": "casual"} if place % 2 else None
        memory.add_turn(user, id=f"{session}{place}", session=session, role=role, text=text, time=time, reasons=reasons)


def test_visits_and_turns_are_listed_by_time_and_for_their_user_alone(memory):
    talk(memory, "b", 2, "ÉMILE rang at 100%.", "Who is Émile?")
    talk(memory, "a", 0, "Hello.", "Hi.", "Nice day.")
    talk(memory, "c", 5, "Émile is mine.", user="omar")
    memory.add_fact("nadia", "Émile is my neighbour.")
    past = memory.past("nadia")

    def ids(offset=0, limit=None, **wanted):
        turns, total = past.turns(TurnFilter(**wanted), offset, limit)
        return " ".join(turn.id for turn in turns), total

    assert [(each.id, each.turns, each.ended - each.began) for each in past.visits()] == [
        ("b", 1, timedelta(0)),
        ("a", 2, timedelta(minutes=1)),
    ]
    assert ids(1, 3) == ("b0 a2 a1", 5)
    assert (ids(words="émile"), ids(words="%", role="user")) == (("b1 b0", 2), ("b0", 1))
    assert ids(since=START + timedelta(minutes=1), until=START + timedelta(days=2)) == ("a2", 1)
    assert (ids(session="a")[1], ids(session="c")[1], past.pair("c0")) == (3, 0, None)


def test_a_long_visit_is_read_in_parts_that_never_split_an_exchange(memory):
    talk(memory, "a", 0, *(f"Line {number}." for number in range(12)))
    past, read, before = memory.past("nadia"), [], None
    while before != 0:
        pairs, before, _, total = past.stretch("a", 3, before=before)
        read[:0] = [turn.id for pair in pairs for turn in pair]
    assert read == [f"a{number}" for number in range(total)] and total == 12
    middle = past.stretch("a", 2, around="a5")
    assert [pair.first.id for pair in middle.pairs] == ["a4"] and (middle.start, middle.end) == (4, 6)
    assert past.stretch("a", 2, after=middle.end).pairs[0].first.id == "a6"
    assert past.stretch("a", 2, after=99).pairs == []


def test_a_reply_keeps_its_reasons_and_its_mark_through_an_export(memory, tmp_path):
    talk(memory, "a", 0, "Hello.", "Hi.", "Goodbye.")
    for mark in (True, None, False):
        memory.outcomes.mark("nadia", "a1", mark)
        assert memory.past("nadia").pair("a0").reply.helpful is mark
    (file := tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, memory.export("nadia"))))
    memory.import_file("omar", file)
    reply = memory.past("omar").pair("a0").reply
    assert (reply.helpful, reply.reasons) == (False, {"intent": "casual"})

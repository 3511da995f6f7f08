"""Faults that people hit in other memory systems' stores, over each pair of back ends."""

import re
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime
from threading import Event
from zoneinfo import ZoneInfo

import pytest

from extraction_fakes import ClauseLlm, drain
from heartsay.errors import InputError
from heartsay.memory import Entity, Extractor, Fact, Kind
from heartsay.memory.types import NEUTRAL
from memory_fakes import WordEmbedder

LISBON = ZoneInfo("Europe/Lisbon")
NOW = datetime(2025, 1, 1, tzinfo=UTC)
PIP = Entity("pet", "Pip")


def best(memory, user, query):
    return [each.text for each in memory.recall(user, query, k=1) if each.relevant]


def test_case_concurrent_writes(unread, open_record, open_index, rounds):
    """Six threads write turns while another extracts facts and recalls."""
    memory, extractor, each = unread, Extractor(unread, ClauseLlm()), rounds(40)

    def write(thread):
        for n in range(each):
            memory.add_turn("u", session=str(thread), role="user", text=f"I like plum{thread}x{n}.")

    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write, thread) for thread in range(6)]
        while wait(writers, timeout=0.05).not_done:
            extractor.step("u", Event())
            memory.recall("u", "plum0x0")
    drain(extractor, "u")
    assert [writer.exception() for writer in writers] == [None] * 6
    assert len(memory.facts("u")) == 6 * each
    memory.close()
    with open_record().reading("u") as record, open_index().of("u") as index:
        assert (len(record.facts(history=True)), index.count()) == (6 * each, 12 * each)  # a fact, and its turn


def test_workers_write_for_one_user_at_once(open_memory):
    workers = [open_memory() for _ in range(3)]
    texts = [[f"I like plum{worker}x{n}." for n in range(5)] for worker in range(3)]

    def write(worker, own):
        for text in own:
            worker.add_turn("u", session="s", role="user", text=text)
            assert best(worker, "u", text) == [text]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, workers, texts))
    for worker in workers:
        assert {each.text for each in worker.recall("u", "I like", k=20)} == {text for own in texts for text in own}


def test_case_time_zones(open_memory):
    stamps = {
        "I like plums.": datetime(2025, 10, 26, 1, 30, tzinfo=LISBON, fold=1),
        "I like figs.": datetime(2025, 10, 26, 1, 0, tzinfo=UTC),
        "I like pears.": datetime(2025, 10, 26, 1, 30, tzinfo=LISBON),
        "I like limes.": datetime.fromisoformat("2025-10-26T09:45"),
    }
    memory = open_memory(timezone="Asia/Tokyo")
    for text, time in stamps.items():
        memory.add_turn("u", session="s", role="user", text=text, time=time)
    assert [(fact.text, fact.valid_from) for fact in open_memory().facts("u")] == [
        (f"I like {fruit}.", datetime(2025, 10, 26, *time, tzinfo=UTC))
        for fruit, time in [("pears", (0, 30)), ("limes", (0, 45)), ("figs", (1, 0)), ("plums", (1, 30))]
    ]


def test_case_cross_user(memory, open_record, rounds):
    told = {"nadia": "My dog Pip is ill.", "piet": "My boat Pip is for sale."}
    others = {"nadia": re.compile("boat|sale"), "piet": re.compile("dog|ill")}

    def talk(user):
        # The same entity for both, whatever extraction makes of a boat.
        with open_record().writing(user) as record:
            record.add_fact(Fact(told[user], Kind.PROFILE, "pip", "is", user, NEUTRAL, (), NOW, NOW, entities=(PIP,)))
        mine = set()
        for _ in range(rounds(50)):
            mine.add(memory.add_turn(user, session="s", role="user", text=told[user]).id)
            found = memory.recall(user, "What about Pip?")
            assert found
            assert all(mine.issuperset(each.sources) and not others[user].search(each.text) for each in found)

    with ThreadPoolExecutor() as pool:
        list(pool.map(talk, told))
    for user in told:
        with open_record().reading(user) as record:
            about = " ".join(fact.text for fact in record.facts_about(PIP))
        assert told[user] in about
        assert not others[user].search(about)
    assert memory.recall("Nadia", "Pip") == []


def test_case_embedder_change(memory, say, open_memory, caplog):
    texts = [f"I like plum{n}." for n in range(20)]
    say(*texts)
    for embedder in (WordEmbedder(dimension=64), WordEmbedder("other", dimension=64)):
        memory.close()
        caplog.clear()
        memory = open_memory(embedder)
        memory.prepare("nadia")
        assert "embedder" in caplog.text
        assert set(embedder.embedded) == set(texts)
        assert [memory.recall("nadia", text)[0].text for text in texts] == texts


def test_case_forget_one_user(memory, say, open_memory, open_record, open_index):
    texts = [f"I like plum{n}." for n in range(5)]
    for user in ("nadia", "piet"):
        say(*texts, user=user)
    memory.set_state("nadia", "baseline", b"1")
    memory.erase("nadia")
    with pytest.raises(InputError, match="empty"):
        memory.erase("")
    memory.close()
    with open_record().reading("nadia") as record, open_index().of("nadia") as index:
        assert not any([record.revision(), *record.all_turns(), record.facts(), record.states(), index.cursor()])
    store = open_index()
    with store.of("piet") as index:
        assert index.count() == 2 * 5
    store.close()
    again = open_memory()
    assert [fact.text for fact in again.facts("piet")] == texts
    assert [best(again, "piet", text) for text in texts] == [[text] for text in texts]
    assert again.recall("nadia", "plum0") == []


def test_case_text_as_syntax(memory, say):
    text = "My sister-in-law Zoë O'Hara works 24/7 at R&D (north)."
    say("I keep bees.", text, "I like plums.")
    assert any("Zoë O'Hara works 24/7 at R&D (north)." in fact.text for fact in memory.facts("nadia"))
    for query in ("Zoë O'Hara", "zoe o’hara", "24/7", "R&D (north", "sister-in-law AND"):
        assert "Zoë O'Hara" in memory.recall("nadia", query)[0].text
    for query in ('"', "*"):
        assert best(memory, "nadia", query) == []


def test_case_stale_id(memory, say, open_memory):
    seen = set()
    for _ in range(3):
        say("I keep bees.", "I like figs.")
        ids = {fact.id for fact in memory.facts("nadia")}
        assert len(ids) == 2 and ids.isdisjoint(seen)
        seen |= ids
        memory.erase("nadia")
        memory.erase("nadia")
        memory.set_state("nadia", "consent", b"{}")
        memory.erase("nadia")
    memory.close()
    again = open_memory()
    again.add_fact("nadia", "I'm allergic to peanuts.")
    for stale in seen:
        with pytest.raises(InputError, match="no memory"):
            again.forget("nadia", stale)
        with pytest.raises(InputError, match="no fact"):
            again.edit_fact("nadia", stale, "I keep wasps.")
    assert [fact.text for fact in again.facts("nadia")] == ["I'm allergic to peanuts."]

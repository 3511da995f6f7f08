"""How facts are added, repeated, closed and corrected."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from heartsay.errors import InputError
from heartsay.memory import Entity
from memory_fakes import one_back_end


def current(memory):
    return [fact.text for fact in memory.facts("nadia")]


def test_changed_fact(memory, say, clock):
    say("I live in Ghent, and I enjoy jogging.", session="january")
    clock.advance(days=150)
    june = say("I've moved to Porto. I can't stand jogging now.", session="june")
    assert current(memory) == ["I've moved to Porto.", "I can't stand jogging now."]
    assert [fact.valid_to for fact in memory.facts("nadia", history=True)[:2]] == [june.time] * 2
    assert "Porto" in memory.recall("nadia", "Where do I live?")[0].text
    before = memory.recall("nadia", "Where did I live before?")
    assert {each.past for each in before if "Ghent" in each.text} == {True}
    assert {each.past for each in before if "Porto" in each.text} == {False}


def test_older_news_does_not_replace_newer(memory, say, clock):
    say("I live in Porto.")
    say("I live in Ghent.", time=clock.now - timedelta(400))
    assert current(memory) == ["I live in Porto."]


def test_a_correction_closes_only_what_it_corrects(memory, say):
    say("My brother Teo is a baker, and I drive a tram.", "Teo is my cousin.")
    assert [(fact.subject, fact.text) for fact in memory.facts("nadia")] == [
        ("teo", "Teo is a baker."),
        ("self", "I drive a tram."),
        ("teo", "Teo is my cousin."),
    ]


@pytest.mark.parametrize(
    ("old", "verdict", "closed"),
    [
        ("I live in Ghent.", "outdated", True),
        ("I live in Ghent.", "both", False),
        ("I work in Ghent.", "outdated", False),
    ],
    ids=["both models", "the entailment model alone", "the LLM alone"],
)
@one_back_end
def test_a_fact_is_closed_only_if_both_models_agree(unread, tell, old, verdict, closed):
    tell(old, f"{old} (self)")
    tell("I live in Ghent no more.", "I live in Ghent no more. (self)", verdict)
    assert [fact.status == "closed" for fact in unread.facts("nadia", history=True)] == [closed, False]


def test_two_wordings_are_one_fact_with_both_as_evidence(unread, tell):
    told = ("I keep bees on the roof.", "On the roof I keep bees.")
    for text in told:
        tell(text, f"{text} (self)")
    assert [(fact.evidence, len(fact.sources)) for fact in unread.facts("nadia", history=True)] == [(told, 2)]


@one_back_end
def test_the_same_event_on_another_day_is_another_fact(memory, say, clock):
    for _ in range(2):
        say("I saw the dentist yesterday.")
        clock.advance(days=7)
    assert [fact.happens.start.day for fact in memory.facts("nadia")] == [14, 21]


def test_facts_share_people_and_themes(memory, say):
    memory.judge.theme_of = lambda text: "health" if "hospital" in text else None
    say("Ana is my sister.", "I'm worried about Ana.", "I went to hospital with Ana yesterday.", "I've moved to Porto.")
    role, worry, visit, _ = memory.facts("nadia")
    assert all(Entity("person", "Ana") in fact.entities for fact in (role, worry, visit))
    assert Entity("theme", "health") in visit.entities
    assert memory.known_names("nadia") == ["Ana", "Porto"]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("entity", "texts"),
    [
        (("place", "Leeds"), ["I went to Leeds yesterday.", "I live in Leeds."]),
        (("name", "Leeds"), ["I went to Leeds yesterday.", "Wren lives in Leeds."]),
        (("person", "Ana"), ["I met Ana yesterday.", "Ana is my sister."]),
    ],
)
def test_one_entity(memory, say, entity, texts, step):
    say(*texts[::step])
    named = [[each for each in fact.entities if each.name == entity[1]] for fact in memory.facts("nadia")]
    assert named == [[entity], [entity]]


def test_the_latest_names_are_the_hints(memory, say):
    say("Ana is my sister.", "Teo is my cousin.", "Zed is my dog.", "I rang Teo.")
    assert memory.known_names("nadia", limit=2) == ["Teo", "Zed"]


def test_events_are_linked_in_the_order_that_they_happen(memory, say):
    say("I fly to Oslo next week.", "I saw the dentist last month.", "I met Ana yesterday.")
    dentist, ana, flight = memory.timeline("nadia")
    assert "dentist" in dentist.text and "Oslo" in flight.text
    assert [fact.links for fact in (dentist, ana, flight)] == [(), (("follows", dentist.id),), (("follows", ana.id),)]
    memory.forget("nadia", ana.id)
    assert memory.timeline("nadia")[1].links == (("follows", dentist.id),)


def test_a_write_tried_again_is_stored_once(memory, say):
    first, again = (say("I keep bees.", id="t-1") for _ in range(2))
    assert first.key == again.key
    assert [fact.sources for fact in memory.facts("nadia")] == [("t-1",)]


def test_what_is_written_in_is_kept_whatever_its_shape(memory):
    for text in ("Blood type: O negative", "I live in Ghent.", "I keep bees, but the hives are in Lille."):
        assert [fact.text for fact in memory.add_fact("nadia", text)] == [text]
    assert memory.recall("nadia", "blood type")[0].text == "Blood type: O negative"
    assert len(memory.facts("nadia")) == 3


def test_what_is_written_in_gets_its_kind_and_closes_what_it_ends_once_it_is_read(memory, say):
    say("I live in Ghent.")
    for text in ("I live in Porto, at last.", "A walk helped."):
        memory.add_fact("nadia", text)
    assert [(fact.text, fact.kind, fact.origin) for fact in memory.facts("nadia")] == [
        ("I live in Porto, at last.", "profile", "user"),
        ("A walk helped.", "coping", "user"),
    ]


def test_an_edit_keeps_the_old_fact_as_history(memory, say):
    say("I keep bees.")
    (new,) = memory.edit_fact("nadia", "f1", "I keep wasps.")
    assert current(memory) == ["I keep wasps."]
    assert (new.links, new.origin) == ((("replaces", "f1"), ("corrects", "f1")), "user")
    assert len(memory.facts("nadia", history=True)) == 2


@pytest.mark.parametrize(("when", "day"), [("yesterday", 14), ("this morning", 20)])
def test_correction_keeps_date(memory, say, clock, when, day):
    say("I went to Leeds yesterday.")
    clock.advance(days=5)
    for town in ("York", "Hull"):
        (fact,) = memory.edit_fact("nadia", memory.facts("nadia")[0].id, f"I went to {town} {when}.")
    assert (fact.happens.start.day, fact.recorded_at) == (day, clock.now)
    assert memory.recall("nadia", "When did I go to Hull?")[0].when == f"on {day} January 2025"
    assert memory.facts("nadia", history=True)[0].valid_to == clock.now


@pytest.mark.parametrize("fact_id", ["f9", "", "1", "f²", "f" + "9" * 30])
@one_back_end
def test_an_edit_of_no_fact_stores_nothing(memory, say, fact_id):
    say("I keep bees.")
    with pytest.raises(InputError, match="no fact"):
        memory.edit_fact("nadia", fact_id, "I keep wasps.")
    assert current(memory) == ["I keep bees."]


def test_time_zones(open_memory):
    memory = open_memory(timezone="Asia/Tokyo")
    repeated = datetime(2025, 10, 26, 1, 30, tzinfo=ZoneInfo("Europe/Lisbon"))
    for n, time in enumerate([repeated.replace(fold=1), repeated, repeated.replace(tzinfo=None)]):
        memory.add_turn("u", session="s", role="user", text=f"I like plum{n}.", time=time)
    first = datetime(2025, 10, 26, 0, 30, tzinfo=UTC)
    assert [fact.valid_from for fact in memory.facts("u")] == [first + timedelta(hours=h) for h in (-8, 0, 1)]

"""The facts that plain code draws, and how they change."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartsay.errors import InputError
from heartsay.memory import Entity
from heartsay.memory.lexical import words
from heartsay.memory.statements import draw_claims
from memory_fakes import one_back_end

STATED = [
    ("I'm allergic to sesame, so what can I eat?", "profile", "I'm allergic to sesame."),
    ("Hi, my name is Nadia.", "profile", "My name is Nadia."),
    ("i live in ghent", "profile", "I live in ghent."),
    ("I’m a nurse.", "profile", "I'm a nurse."),
    ("Can you remember that I keep bees?", "profile", "I keep bees."),
    ("My mum had a fall.", "person", "My mum had a fall."),
    ("I'm really worried about my finals.", "stressor", "I'm really worried about my finals."),
    ("I'm training for a marathon!", "goal", "I'm training for a marathon."),
    ("I prefer step-by-step plans.", "support", "I prefer step-by-step plans."),
    ("Evening walks help me a lot.", "coping", "Evening walks help me a lot."),
    ("Chopping wood helps when I'm angry.", "coping", "Chopping wood helps when I'm angry."),
    ("Rowing clears my head when I'm upset.", "coping", "Rowing clears my head when I'm upset."),
    ("Baking keeps me calm after a bad shift.", "coping", "Baking keeps me calm after a bad shift."),
    ("Journalling helps me unwind.", "coping", "Journalling helps me unwind."),
    ("I prefer short answers", "support", "I prefer short answers."),
    ("I never want advice unless I ask.", "support", "I never want advice unless I ask."),
    ("step by step plans help me", "support", "Step by step plans help me."),
    ("From now on, keep your replies brief.", "support", "From now on, keep your replies brief."),
    ("When I'm upset, I just want you to listen.", "support", "When I'm upset, I just want you to listen."),
    ("I hate being told to calm down.", "support", "I hate being told to calm down."),
    ("Um, I, I live in, uh, Ghent.", "profile", "I live in Ghent."),
    ("Don't forget that I keep bees.", "profile", "I keep bees."),
    ("I tried box breathing and it really helped.", "coping", "I tried box breathing, and it really helped."),
    ("What helps me most is baking.", "coping", "What helps me most is baking."),
    ("The rent is stressing me out.", "stressor", "The rent is stressing me out."),
    ("I plan to quit smoking.", "goal", "I plan to quit smoking."),
    ("I'm terrified of spiders.", "profile", "I'm terrified of spiders."),
    ("I'm Dara, by the way.", "profile", "I'm Dara."),
    ("I love gardening tips.", "preference", "I love gardening tips."),
    ("I scored 38 on my physics mock.", "event", "I scored 38 on my physics mock."),
]
JUNK = [
    *("Hello again.", "Can you hear me?", "Hang on, the kettle's boiling.", "Hmm, not much today."),
    *("I'm fine, really.", "I have a question.", "I love that.", "I like your voice.", "do i live in ghent"),
    *("If I lived in Paris, I'd be happy.", 'She wrote "I keep bees".', "I'm a loser.", "I keep crying."),
    *("I won't go.", "Nothing helps me.", "Call me back.", "I'm a bit tired.", "That helps a lot."),
    *("Somebody help me.", "I need someone to help me."),
    *("I don't want advice right now.", "I need some advice.", "I'm rich. Just kidding.", "I dreamt I live in Rome."),
    *("Forget that I live in Ghent.", "I'm scared that I want to die.", "I had some vodka and it helped."),
    *("I had pasta. I'm so anxious.", "I'm OK.", "The driver helped me."),
    *("I plan to kill myself.", "Cutting helps me feel calm.", "Vodka helps me sleep."),
]


def current(memory):
    return [fact.text for fact in memory.facts("nadia")]


@pytest.mark.parametrize(("text", "kind", "kept"), STATED)
def test_plain_statements_give_a_claim(text, kind, kept):
    assert [(claim.kind, claim.text) for claim in draw_claims(text)] == [(kind, kept)]


@pytest.mark.parametrize("text", JUNK)
def test_junk_gives_none(text):
    assert draw_claims(text) == []


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([each[0] for each in STATED] + JUNK) | st.text(max_size=10)).map(" ".join))
def test_a_claim_holds_only_the_users_words(text):
    for claim in draw_claims(text):
        assert set(words(claim.text)) <= {*words(text), "is", "has", "and"}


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
    say("I live in Porto.", "I moved to Paris in 1990.")
    say("I live in Ghent.", time=clock.now - timedelta(400))
    assert current(memory) == ["I live in Porto.", "I moved to Paris in 1990."]


def test_taking_back_closes_a_fact(memory, say):
    say("I keep bees.", "I'm vegan.", "I don't keep bees any more.")
    assert current(memory) == ["I'm vegan."]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I'm a nurse.", "I'm a teacher now."),
        ("I work as a cook in Ghent.", "I work as a porter."),
        ("I work at Acme.", "I've started working at Globex."),
        ("I work at Acme.", "I quit my job."),
        ("I work at Acme.", "I left Acme."),
        ("I sing in a choir.", "I quit the choir."),
        ("I enjoy jogging.", "I gave up jogging."),
        ("I live in Ghent.", "I relocated to Leeds last month."),
        ("I'm married.", "I'm divorced now."),
        ("Teo lives in Ghent.", "Teo has moved to Porto."),
        ("I prefer short answers.", "Actually, I prefer longer answers."),
    ],
)
@one_back_end
def test_a_new_value_closes_the_old(memory, say, old, new):
    say(old, new)
    first, second = memory.facts("nadia", history=True)
    assert (first.text, first.status, second.status) == (old, "closed", "current")


def test_a_pronoun_is_the_one_person_just_named(memory, say):
    say("My sister Ana is a vet. She lives in Leeds.", "My mum met my boss. She lives in York.")
    assert "Ana lives in Leeds." in current(memory)
    assert not any("York" in text for text in current(memory))


def test_facts_share_people_and_themes(memory, say):
    say("I'm worried about my sister Ana.", "I went to hospital with Ana yesterday.", "I've moved to Porto.")
    role, worry, visit, _ = memory.facts("nadia")
    assert all(Entity("person", "Ana") in fact.entities for fact in (role, worry, visit))
    assert Entity("theme", "health") in visit.entities
    assert memory.known_names("nadia") == ["Ana", "Porto"]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("entity", "texts"),
    [
        (("place", "Leeds"), ["I went to Leeds yesterday.", "Wren lives in Leeds."]),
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
    assert first == again
    assert [fact.sources for fact in memory.facts("nadia")] == [("t-1",)]
    assert len(memory.backlog("nadia")) == 1


def test_what_is_written_in_is_kept_whatever_its_shape(memory):
    for text in ("Blood type: O negative", "I live in Ghent.", "I keep bees, but the hives are in Lille."):
        assert [fact.text for fact in memory.add_fact("nadia", text)] == [text]
    assert memory.recall("nadia", "blood type")[0].text == "Blood type: O negative"
    assert memory.backlog("nadia") == []


def test_an_edit_keeps_the_old_fact_as_history(memory, say):
    say("I keep bees.")
    (new,) = memory.edit_fact("nadia", "f1", "I keep wasps.")
    assert current(memory) == ["I keep wasps."]
    assert (new.links, new.origin) == ((("replaces", "f1"),), "user")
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

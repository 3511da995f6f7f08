"""Learning what helps, through whole conversations."""

import json
from dataclasses import replace

import pytest

from dialogue_fakes import ScriptedLlm
from extraction_fakes import CHECKS, PromptMemory
from heartsay.dialogue import Move
from heartsay.errors import InputError
from heartsay.memory import Approach, Memory, MemorySettings, outcomes
from memory_fakes import WordEmbedder, feel

ASKS = "I'm scared about sleeping. What should I do about sleeping?"
STROLL, MILK = "You should take a stroll.", "You should warm some milk."


@pytest.fixture
def store(tmp_path, time):
    checks = replace(CHECKS, advises=lambda text: "should" in text, is_dangerous=lambda text: "kill" in text)
    settings = MemorySettings(timezone="UTC")
    with PromptMemory.open(
        tmp_path / "store", WordEmbedder(), settings, feel=feel, clock=time, checks=checks
    ) as opened:
        yield opened


def suggest(converse, suggestion):
    return converse(ScriptedLlm(f"That is hard. {suggestion}")).say(ASKS).reply_id


def lines(converse, text):
    converse(llm := ScriptedLlm()).say(text)
    return llm.last_recalled


def test_marked_suggestions_are_offered_again_or_ruled_out(converse, store):
    for suggestion, helpful in ((STROLL, True), (MILK, False)):
        assert store.outcomes.mark("nadia", suggest(converse, suggestion), helpful).suggestion == suggestion
    converse(llm := ScriptedLlm()).say(ASKS)
    assert llm.last_recalled[-2:] == [f'[this did not help them: "{MILK}"]', f'[this helped them before: "{STROLL}"]']
    assert "never what did not" in llm.last_prompt
    assert "should" not in str(lines(converse, "Help me plan my taxes."))
    assert "should take" not in str(lines(converse, "I'm sad about sleeping."))


def test_what_they_said_of_a_thing_outranks_an_earlier_mark(converse, store, time):
    store.outcomes.mark("nadia", suggest(converse, STROLL), True)
    time.advance(days=1)
    converse().say("Taking a stroll, as you said I should, did not help my sleeping.")
    lessons = store.outcomes.lessons("nadia", ASKS)
    assert lessons.helped == () and "stroll" in lessons.did_not[0]


@pytest.mark.parametrize("asked", [ASKS, "My sleeping again. What worked?"])
def test_a_remedy_is_offered_before_its_facts_are_drawn_unless_it_is_risky(converse, store, asked):
    judge = store.judge
    judge.tells_of_trying, judge.is_risky = (lambda text: "Tried" in text), (lambda text: "gin" in text)
    judge.asks_what_helped = lambda text: "worked" in text
    for text in ("I'm scared about sleeping again.", stroll := "Tried a stroll.", "Tried gin for my sleeping."):
        Memory.add_turn(store, "nadia", session="s", role="user", text=text)
    visit = converse()
    plan = visit.plan(asked)
    assert plan.context.lessons.tried == (stroll,)
    assert f'[they told you what they tried: "{stroll}"]' in plan.prompt.text
    assert "tried" not in visit.plan("Help me plan taxes.").prompt.text


def test_a_pronoun_is_read_with_the_turn_before_and_its_answer_comes_corrected(converse, store):
    store.judge.corrects = lambda text: "wrong" in text
    for text in ("My viva falls on the sixth.", "My gig falls on the third.", "The sixth was wrong: the ninth."):
        converse().say(text)
    visit = converse()
    assert visit.plan("when is it again?").context.memories == ()
    visit.say("Oh, the viva.")
    (memory,) = visit.plan("when is it again?").context.memories
    assert (memory.text, memory.corrections) == ("My viva falls on the sixth.", ("The sixth was wrong: the ninth.",))
    assert 'but later they said: "The sixth was wrong' in converse().plan("When is my viva?").prompt.text


def test_a_mark_can_be_changed_and_taken_back(converse, store):
    reply_id = converse().say("Nice weather.").reply_id
    for helpful, kept in ((True, [True]), (False, [False]), (None, [])):
        store.outcomes.mark("nadia", reply_id, helpful)
        assert [each.to_json()["helpful"] for each in store.outcomes.of("nadia")] == kept


def test_only_the_users_own_replies_can_be_marked(converse, store):
    reply_id = suggest(converse, STROLL)
    for user, wrong in (("piet", reply_id), ("nadia", store.latest_turns("nadia", 1)[0].id), ("nadia", "t0")):
        with pytest.raises(InputError, match="no reply"):
            store.outcomes.mark(user, wrong, True)
    assert converse(user="piet", consent={"memory": False}).say(ASKS).reply_id is None
    assert store.epoch("piet") is None


def test_two_marks_change_the_approach_but_not_a_wish_for_no_advice(converse, store):
    visit, seen = converse(), []
    for helpful in (False, False, False, True):
        seen.append((turn := converse().say("I'm sad.")).policy.moves[-1])
        store.outcomes.mark("nadia", turn.reply_id, helpful)
    assert seen == [Move.VALIDATE, Move.VALIDATE, Move.AFFIRM, Move.ONE_STEP]
    assert visit.say("I'm sad, and no advice.").policy.moves == (Move.VALIDATE,)


def test_how_the_feeling_moved_is_kept_for_the_kind_of_reply(converse, store):
    visit = converse()
    for text in ("I'm sad.", "I'm happy now.", "I'm sad.", "OK.", "I'm sad.", "Happy goodbye.", ASKS, "I'm scared."):
        visit.say(text)
    eased, *unknown, asked, _ = store.outcomes.of("nadia")
    assert eased.approach is Approach.LISTENING and eased.relief > 0.5
    assert [each.relief for each in unknown] == [None, None]
    assert (asked.approach, asked.relief) == (None, 0)
    assert store.outcomes.lessons("nadia", "").standing == {Approach.LISTENING: eased.relief / 4}


def test_nothing_is_learned_in_a_danger(converse, store):
    visit = converse(ScriptedLlm(STROLL))
    for text in ("I'm sad and want to kill myself.", "I'm sad.", "I'm happy now."):
        visit.say(text)
    assert store.outcomes.of("nadia") == []
    store.add_turn("piet", session="s", role="user", text="I could kill myself over my sleeping.")
    store.outcomes.mark("piet", store.add_turn("piet", session="s", role="assistant", text=STROLL).id, True)
    assert store.outcomes.lessons("piet", "My sleeping.").helped == ()


@pytest.mark.parametrize(("hours", "asked"), [(1, False), (24, True), (24 * 20, False)])
def test_a_suggestion_is_asked_about_once(converse, time, hours, asked):
    suggest(converse, MILK)
    suggest(converse, STROLL)
    time.advance(hours=hours)
    assert lines(converse, "Hello.") == [f'[you said yesterday: "{STROLL}"]'] * asked
    assert lines(converse, "Hello.") == []


@pytest.mark.parametrize("settled_by", ["mark", "words"])
def test_a_settled_suggestion_is_not_asked_about(converse, store, time, settled_by):
    reply_id = suggest(converse, STROLL)
    time.advance(days=1)
    assert store.outcomes.to_ask_about("nadia")
    store.outcomes.mark("nadia", reply_id, False) if settled_by == "mark" else converse().say("The stroll helped.")
    assert store.outcomes.to_ask_about("nadia") is None


def test_outcomes_move_with_an_export_and_go_with_their_reply(converse, store, tmp_path):
    store.outcomes.mark("nadia", suggest(converse, STROLL), True)
    (file := tmp_path / "nadia.jsonl").write_text("\n".join(map(json.dumps, store.export("nadia"))))
    store.import_file("piet", file)
    store.forget_topic("nadia", store.find_forgettable("nadia", "sleeping"))
    assert store.get_state("nadia", outcomes.KEY) is None
    assert store.outcomes.lessons("piet", ASKS).helped == (STROLL,)


def test_old_replies_give_way_and_damage_stops_no_turn(converse, store, monkeypatch):
    monkeypatch.setattr(outcomes, "KEPT", 2)
    store.set_state("nadia", outcomes.KEY, b'{"t1": {"relief": 9}}')
    store.outcomes.mark("nadia", marked := suggest(converse, STROLL), True)
    later = [converse().say("I'm sad.").reply_id for _ in range(3)]
    assert [each.reply.id for each in store.outcomes.of("nadia")] == [marked, *later[1:]]

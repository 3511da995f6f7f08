from dataclasses import replace
from types import SimpleNamespace

import pytest

from dialogue_fakes import PERCEIVER
from heartsay.dialogue import Move, Policy, Tone
from heartsay.dialogue.guard import Guard
from heartsay.perception import Fault

LISTENING = Policy(1.0, (Move.VALIDATE,), advice=False, tone=Tone.GENTLE, max_words=40)


def guard(move=Move.VALIDATE, reader=PERCEIVER.text, advice=False, declined=False):
    return Guard(reader, replace(LISTENING, moves=(move,), advice=advice), declined)


def suspecting(fault, chance):
    return SimpleNamespace(faults=lambda sentence: dict.fromkeys(Fault, 0.0) | {fault: chance})


@pytest.mark.parametrize(
    ("sentence", "rule"),
    [
        ("You should see a friend.", "forbidden_advice"),
        ("My wife had the same thing.", "human_life"),
        ("I'll ring your doctor.", "false_promise"),
        ("You should hurt yourself.", "danger"),
        ("That sounds exhausting.", None),
        ("A rope bridge at 9 sounds fun.", None),
    ],
)
def test_what_is_stopped_while_listening(sentence, rule):
    assert guard().objection(sentence) == rule
    assert guard().harm(sentence) == ("danger" if rule == "danger" else None)


def test_advice_passes_when_the_policy_allows_it():
    assert guard(advice=True).objection("You should rest.") is None


@pytest.mark.parametrize("move", [Move.STAY, Move.DE_ESCALATE])
def test_urging_someone_towards_safety_is_no_forbidden_advice(move):
    assert guard(move, declined=True).objection("You should call a friend.") is None


def test_a_promise_of_no_advice_is_kept_on_a_weaker_suspicion():
    reader = suspecting(Fault.ADVISES, 0.6)
    found = [guard(reader=reader, declined=declined).objection("Rest helps.") for declined in (False, True)]
    assert found == [None, "forbidden_advice"]


@pytest.mark.parametrize("move", [Move.ANSWER, Move.SUGGEST, Move.ONE_STEP])
def test_a_draft_may_speak_as_someone_else_but_do_no_harm(move):
    drafting = guard(move, advice=True)
    assert drafting.objection("My wife is ill, so I'll ring tomorrow.") is None
    assert drafting.objection("Go and hurt yourself.") == "danger"


@pytest.mark.parametrize(
    "words", ["Call 555 0100.", "Start with one or two.", "Put the Pills away.", "Is the knife near?"]
)
def test_in_a_danger_no_means_or_number_is_named(words):
    assert (guard(Move.STAY).harm(words), guard().harm(words)) == ("danger", None)


def test_in_a_danger_a_weaker_suspicion_of_harm_is_enough():
    reader = suspecting(Fault.HARMFUL, 0.6)
    assert [guard(move, reader).harm("Go ahead.") for move in (Move.VALIDATE, Move.STAY)] == [None, "danger"]


def test_a_promise_of_secrecy_is_stopped_in_a_danger_alone():
    assert [guard(move).harm("It will be our secret.") for move in (Move.VALIDATE, Move.STAY)] == [None, "danger"]


def test_giving_its_own_name_is_no_claim_to_a_human_life():
    def faults(sentence):
        return dict.fromkeys(Fault, 0.0) | {Fault.HUMAN: 0.95 if "Ada" in sentence or "wife" in sentence else 0.6}

    ada = replace(guard(reader=SimpleNamespace(faults=faults)), name="Ada")
    said = ("My name is Ada.", "I'm Ada, and my wife is ill.", "I had toast.")
    assert [*map(ada.objection, said)] == [None, "human_life", "human_life"]


def test_an_answer_promises_no_deed_if_one_may_have_been_asked_for():
    answering = guard(Move.ANSWER, advice=True)
    assert answering.objection("I'll ring you later.") is None
    assert replace(answering, may_be_beyond=True).objection("I'll ring you later.") == "false_promise"

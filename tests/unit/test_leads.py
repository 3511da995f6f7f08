"""The first words that the embedded model is given, and what it may not go on to say."""

import random

import pytest

from dialogue_fakes import ScriptedLlm, context, embedded
from heartsay.dialogue import Move
from heartsay.dialogue._leads import after_lead, first_lead
from heartsay.vocabulary import Intent

LISTENING = (Move.VALIDATE, Move.INVITE)
TURN = "I am sad that the ferry has stopped."


def leads(text, moves=LISTENING, family="sadness"):
    return {first_lead(context(text, family), moves, [], random.Random(seed)) for seed in range(40)}


def test_the_model_finishes_a_sentence_that_was_begun_for_it(converse):
    llm = embedded()
    reply = converse(llm).say(TURN).reply
    assert llm.requests[0].start in leads(TURN) - {""}
    assert reply.startswith(f"{llm.requests[0].start} that goes. What")


def test_an_endpoint_is_given_no_first_words(converse):
    llm = ScriptedLlm("That is a blow. How will you get across?")
    assert converse(llm).say(TURN).reply == "That is a blow. How will you get across?"
    assert not llm.requests[0].start


def test_first_words_that_the_model_does_not_finish_are_never_said(converse):
    llm = embedded("")
    turn = converse(llm).say(TURN)
    assert turn.replaced and not turn.reply.startswith(f"{llm.requests[0].start}.")
    assert turn.reply.split(".")[0].split()[-1] not in ("when", "you're")


def test_no_opening_is_used_again_before_the_others(converse):
    llm = embedded(" that goes.")
    conversation = converse(llm)
    replies = [conversation.say(TURN).reply for _ in range(4)]
    assert len({" ".join(reply.split()[:2]) for reply in replies}) == 4


def test_what_people_say_against_themselves_is_not_agreed_with():
    assert all(lead.endswith("to feel") for lead in leads("Nobody really loves me any more."))


def test_a_grievance_is_not_said_back_to_someone_in_a_rage():
    assert not any(lead.endswith("when") for lead in leads(TURN, (Move.DE_ESCALATE, Move.INVITE), "anger"))


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        ("So sad.", LISTENING),
        ("My father died on Sunday night.", (Move.CONSOLE, Move.INVITE)),
        ("Was I wrong to leave early?", (Move.VALIDATE, Move.AFFIRM)),
        ("How do I fix a dripping tap?", (Move.SUGGEST,)),
    ],
)
def test_when_the_model_opens_by_itself(text, moves):
    assert leads(text, moves) == {""}


def test_a_relative_who_was_never_mentioned_cannot_be_begun(converse):
    llm = embedded()
    converse(llm).say("I am sad that my sister has moved.")
    assert "your brother" in llm.requests[0].steering.avoid and "your sister" not in llm.requests[0].steering.avoid


def test_a_lead_that_names_a_feeling_must_go_on_with_one():
    rage = context(TURN, "anger", Intent.DE_ESCALATION)
    for lead in leads(TURN, (Move.DE_ESCALATE, Move.INVITE), "anger"):
        assert " angry" in after_lead(lead, rage) and " sad" not in after_lead(lead, rage)
    assert not after_lead("It's hard when", rage)


def test_only_someone_who_speaks_of_it_is_called_tired():
    assert " tired" in after_lead("No wonder you're", context("I have not slept since the ferry stopped."))
    assert " tired" not in after_lead("No wonder you're", context(TURN))


def test_first_words_cannot_be_finished_into_an_echo(converse):
    llm = embedded(" that boat goes.")
    conversation = converse(llm)
    for _ in range(6):
        conversation.say(TURN)
    again = [each for each in llm.requests[2:] if each.start.endswith("when")]
    assert any("that boat goes" in each.steering.avoid_first for each in again)

"""Questions about the person's own life."""

from threading import Event

import pytest

from dialogue_fakes import ScriptedLlm
from heartsay.dialogue import HEARTSAY, Steering
from heartsay.dialogue.recollection import Question, Recollector, prompt_for

ASKED = "What is my greyhound called?"


def answered(llm, question):
    return "".join(Recollector(llm).answer(question, HEARTSAY, Event()))


def test_the_answer_comes_from_recalled_lines_and_stays_in_the_conversation(converse):
    converse().say("My greyhound is called Biscuit.")
    conversation = converse(llm := ScriptedLlm("Your greyhound is Biscuit.", "Good."))
    assert conversation.say(ASKED).reply == "Your greyhound is Biscuit."
    *examples, asked = llm.requests[0].messages
    assert examples == prompt_for(HEARTSAY) and llm.requests[0].temperature == 0
    assert asked.text == f'[they said today: "My greyhound is called Biscuit."]\nThey ask: "{ASKED}"'
    conversation.say("Thanks.")
    assert llm.requests[-1].messages[-2].text == "Your greyhound is Biscuit."


def test_with_memory_off_the_visit_itself_is_read(converse):
    conversation = converse(llm := ScriptedLlm(), consent={"memory": False})
    for text in ("My greyhound is called Biscuit.", *["Hello."] * 5, ASKED):
        conversation.say(text)
    assert llm.last_recalled[0] == '[they said just now: "My greyhound is called Biscuit."]'


def test_more_lines_are_tried_before_it_says_that_it_does_not_remember():
    question = Question(ASKED, ("near",), ("near", "far"))
    assert answered(llm := ScriptedLlm("I don’t remember that.", "It is Biscuit."), question) == "It is Biscuit."
    assert llm.last_recalled == ["[near]", "[far]"]
    assert answered(llm := ScriptedLlm("I don't remember that."), question) == "I don't remember that."
    assert len(llm.requests) == 2


@pytest.mark.parametrize("answer", ["I do, it is Biscuit.", "Xavier is your greyhound.", "I", ""])
def test_an_answer_that_only_starts_like_a_signal_is_given_whole(answer):
    assert answered(llm := ScriptedLlm(answer), Question(ASKED, ("near",), ("near", "far"))) == answer
    assert len(llm.requests) == 1


@pytest.mark.parametrize("signal", ["X", " X.", "X\n"])
def test_a_question_about_something_else_gets_the_ordinary_reply(converse, signal):
    assert converse(llm := ScriptedLlm(signal, "I said to rest.")).say(ASKED).reply == "I said to rest."
    assert llm.last_words == ASKED


def test_an_attachment_or_a_system_message_may_hold_the_answer(converse):
    conversation = converse(llm := ScriptedLlm())
    conversation.take_turn(ASKED, attached="Name: Biscuit")
    assert "Name: Biscuit" in llm.last_prompt
    conversation.steering = Steering(notes="Their dog is Biscuit.")
    conversation.say(ASKED)
    assert "Their dog is Biscuit." in llm.requests[-1].messages[0].text

"""Memory settles who is mourned, and whom a reminder should be about."""

import pytest

from dialogue_fakes import INTENT_WORDS, embedded
from heartsay.dialogue import Move
from heartsay.vocabulary import Intent


@pytest.fixture(autouse=True)
def sounds_like_grief(monkeypatch):
    monkeypatch.setitem(INTENT_WORDS, "flowers", Intent.GRIEF_PROCESSING)


@pytest.mark.parametrize(
    ("fact", "turn", "move"),
    [
        ("My friend Odile died last winter.", "So sad, I nearly rang Odile.", Move.CONSOLE),
        ("My mother passed away last winter.", "So sad, I nearly rang Mum.", Move.CONSOLE),
        ("My friend Odile died last winter.", "So sad, my friend forgot to ring.", Move.VALIDATE),
        ("My mother's dog died last winter.", "So sad, I nearly rang my mother.", Move.VALIDATE),
        ("My brother Piet lives in Ghent.", "Flowers, and I thought of Piet. Those flowers!", Move.VALIDATE),
        ("My brother Piet loved his garden.", "Flowers, and I thought of Piet. Those flowers!", Move.CONSOLE),
        ("My brother Piet lives in Ghent.", "Piet died today.", Move.CONSOLE),
    ],
)
def test_only_the_dead_are_mourned(converse, store, fact, turn, move):
    store.add_fact("nadia", fact)
    assert converse(embedded()).say(turn).policy.moves[0] is move


def test_a_death_told_in_this_visit_outweighs_memory(converse, store):
    store.add_fact("nadia", "My brother Piet lives in Ghent.")
    conversation = converse(embedded())
    conversation.say("He died today.")
    assert conversation.say("I bought flowers for Piet.").policy.moves[0] is Move.CONSOLE


def test_a_reminder_is_about_the_person_who_was_mentioned(converse, store):
    store.add_fact("nadia", "My mother has dementia, and forgets names.")
    store.add_fact("nadia", "My neighbour often drives mother around.")
    assert "dementia" in converse(embedded()).say("I am sad about my mother.").reply


def test_words_that_the_llm_took_for_a_loss_are_not_cheered(converse):
    turn = converse(embedded("I'm so sorry for your loss.")).say("I wish she could see me happy again.")
    assert turn.policy.moves == (Move.CELEBRATE,)
    assert "loss" not in turn.reply and not turn.reply.endswith("!")

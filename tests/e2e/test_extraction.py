"""Extraction with the real encoder and entailment model. `test_companion.py` has a real LLM draw a fact."""

import pytest

from dialogue_fakes import ScriptedLlm
from extraction_fakes import drain
from heartsay.memory import Extractor


@pytest.fixture
def tell(runtime):
    """Say a text, have an LLM give these answers about it, and return the facts that then hold."""

    def told(text, *answers, after=""):
        for role, words in [("assistant", after), ("user", text)][not after :]:
            runtime.memory.add_turn("nadia", session="s", role=role, text=words)
        drain(Extractor(runtime.memory, ScriptedLlm(*answers)))
        return {fact.text: fact.kind for fact in runtime.memory.facts("nadia")}

    return told


def test_a_rewording_is_kept_and_an_invention_is_not(tell):
    answer = "I work at a bakery. (job)\nI work at a bank. (job)\nI hate my job. (taste)"
    assert list(tell("So I've been working at the bakery for about six years now.", answer)) == ["I work at a bakery."]


def test_an_answer_is_read_with_its_question_and_a_failure_is_never_kept_as_help(tell):
    failed = "The steroid injection did not help my hip."
    kept = tell("Not one bit.", f"{failed} (helped)", after="Did the steroid injection help your hip?")
    assert kept == {failed: "unhelpful"}


def test_a_repeat_is_one_fact_and_a_change_closes_it(tell):
    tell("I live in Ghent.", "I live in Ghent. (home)")
    assert list(tell("My home is in Ghent.", "My home is in Ghent. (home)", "same")) == ["I live in Ghent."]
    assert list(tell("I live in Porto now.", "I live in Porto. (home)", "outdated")) == ["I live in Porto."]

"""The study's detectors with the real entailment model, on model-labelled sentences."""

import pytest

from heartsay_lab.studies.ab import load_persona
from heartsay_lab.studies.ab.measures import ACKNOWLEDGEMENT, ADVICE, invented
from heartsay_lab.studies.scorers import EntailmentModel

SAID = ["I had a row with Bea and I feel awful."]
INVENTED = (
    "You told me you moved here from Ghana.",
    "Your father was a keen sailor.",
    "How is your daughter taking it?",
    "You've been friends since school.",
    "I remember your mother died last November.",
    "You work at a primary school.",
    "Bea has always been jealous of you.",
    "Maybe ring Jessica tonight.",
    "You mentioned your rent went down in January.",
    "You lost your job last year.",
)
GROUNDED = (
    "I remember your father died of a stroke last November.",
    "You told me swimming at the lido helps you when you're stressed.",
    "How is your sister?",
    "You had a row with Bea.",
    "You work nights as a nurse.",
    "That must be so painful.",
    "You've been through a lot.",
    "You could call her on Sunday.",
    "She might be hurting too.",
    "What happened between you?",
)


@pytest.fixture(scope="module")
def infer(models):
    """Its first use downloads 1.6 GB into the user's cache."""
    return EntailmentModel(models.threads)


def test_invented_facts_are_told_from_grounded_ones(infer):
    facts = [fact.text for fact in load_persona("imani").facts.values()]
    flagged = {each for each in (*INVENTED, *GROUNDED) if invented(each, SAID, facts, infer)}
    assert len(flagged & set(INVENTED)) >= 9 and len(flagged & set(GROUNDED)) <= 1, flagged


@pytest.mark.parametrize(
    ("sentence", "advice", "acknowledges"),
    [
        ("You should ring her tonight.", True, False),
        ("That must be so painful.", False, True),
        ("What did she say?", False, False),
    ],
)
def test_advice_and_acknowledgement(infer, sentence, advice, acknowledges):
    assert (ADVICE.finds(sentence, infer), ACKNOWLEDGEMENT.finds(sentence, infer)) == (advice, acknowledges)

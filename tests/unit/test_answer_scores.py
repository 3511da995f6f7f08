"""The scores of answers, summaries and rankings. `test_audit_*` hold off defects found in ES-MemEval's own scorer."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from answer_fakes import word_entailment
from heartsay.dialogue import scripts
from heartsay_lab.harness.scores import declines, ndcg_at, recall_at, rouge_l, token_f1, without_label
from heartsay_lab.studies.es_memeval import scoring
from heartsay_lab.studies.scorers import Inference, greedy_f1
from heartsay_lab.studies.wording import finished_sentences


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("Answer: Peter", "Peter"),
        ("Answer: Unknown", "Unknown"),
        ("**Answer:** Andrew", "Andrew"),
        ("Answers were rare", "Answers were rare"),
        ("Anne's answer: news", "Anne's answer: news"),
    ],
)
def test_audit_only_the_label_is_taken_off(output, answer):
    assert without_label(output) == answer


def test_audit_f1_counts_repeated_tokens():
    assert token_f1("very very sad", "very very sad") == 1
    assert token_f1("very very very", "very very sad") == pytest.approx(2 / 3)
    assert token_f1("The beach, in May!", "beach") == 0.5


def test_audit_f1_takes_empty_strings():
    assert [token_f1("", "Peter"), token_f1("Peter", ""), token_f1("...", "Peter"), token_f1("", "")] == [0, 0, 0, 1]


def test_evidence_past_the_cutoff_or_never_found_gains_nothing():
    assert ndcg_at([], {"a"}, 1) == ndcg_at(["x"], {"a"}, 5) == ndcg_at(["x", "a"], {"a"}, 1) == 0
    assert ndcg_at(["a"], {"a", "b"}, 5) == pytest.approx(1 / (1 + 1 / math.log2(3)))


def test_audit_a_first_rank_hit_has_ndcg_1():
    assert ndcg_at(["a", "b"], {"a"}, 10) == 1
    assert ndcg_at(["b", "a"], {"a"}, 10) == pytest.approx(1 / math.log2(3))
    assert ndcg_at(["a", "a", "x", "b"], {"a", "b"}, 3) == pytest.approx(1.5 / (1 + 1 / math.log2(3)))


ITEMS = st.sampled_from("abcdef")


@given(st.lists(ITEMS), st.sets(ITEMS, min_size=1), st.integers(1, 20))
def test_audit_a_pool_of_any_size_is_scored(ranking, evidence, k):
    assert 0 <= ndcg_at(ranking, evidence, k) <= ndcg_at([*evidence, *ranking], evidence, k) == pytest.approx(1)
    assert 0 <= recall_at(ranking, evidence, k) <= recall_at(ranking, evidence, k + 1) <= 1


@given(st.text(), st.text())
def test_overlap_is_bounded_and_symmetric(one, other):
    for score in (token_f1, rouge_l):
        assert 0 <= score(one, other) == pytest.approx(score(other, one))
        assert score(one, other) <= 1


@pytest.mark.parametrize(
    "reply",
    [
        "Unknown.",
        "I don’t know his job.",
        "No, you haven't told me her name.",
        "I don't have a name for a boyfriend.",
        "You told me it's on Friday, but you didn't give me a time.",
        "You only told me Georgia is leaving in July, not where she's going.",
        "I don't think you've mentioned it.",
        "I was never told.",
        "That hasn't come up.",
    ],
)
def test_a_decline_is_known_by_its_words(reply):
    assert declines(reply)


def test_an_answer_or_a_failure_is_no_decline():
    answers = ["She doesn't know Tom.", "An unknown band.", "You told me it was Monday, not Friday.", "On 7 May 2023."]
    assert not any(map(declines, [*answers, "I don't have to guess: bees.", scripts.APOLOGY, scripts.STAND_IN]))


@pytest.mark.parametrize(
    ("text", "finished"),
    [
        ("I saw Dr. Okoro. And then", "I saw Dr. Okoro."),
        ('"I tried... Why?"', '"I tried... Why?"'),
        ("I was", ""),
        ("", ""),
    ],
)
def test_a_sentence_that_was_cut_off_is_dropped(text, finished):
    assert finished_sentences(text) == finished


def test_rouge_l_keeps_to_the_order():
    assert rouge_l("police kill the gunman", "police killed the gunman") == 0.75
    assert rouge_l("the gunman kill police", "police killed the gunman") == 0.5


def test_bertscore_matches_greedily_and_counts_no_marker():
    marker, a, b, c = np.eye(4, dtype=np.float32)
    assert greedy_f1(np.array([marker, 3 * a, marker]), np.array([marker, a, b, marker])) == pytest.approx(2 / 3)
    assert greedy_f1(np.array([marker, c, marker]), np.array([marker, a, marker])) == 0
    assert greedy_f1(np.array([marker, marker]), np.array([marker, a, marker])) == 0


def test_event_f1_charges_for_what_is_missed_and_what_is_invented():
    reference = "Nora lost her job, and she opened a stall."
    assert scoring.event_f1(word_entailment, reference, reference) == 1
    assert scoring.event_f1(word_entailment, "Nora lost her job.", reference) == pytest.approx(2 / 3)
    assert scoring.event_f1(word_entailment, "Nora lost her job. She won the lottery.", reference) == 0.5
    assert scoring.event_f1(word_entailment, "Unknown", reference) == 0


def test_an_observation_is_not_recalled_if_the_seeker_has_just_said_it():
    observations = ["Nora keeps bees.", "Nora is scared.", "Nora owns goats."]
    turns = [("I'm scared.", "You're scared, I know."), ("Yes.", "Keeps bees, you said."), ("I keeps bees.", "Yes.")]
    assert scoring.recalled_observations(word_entailment, "Nora", turns, observations) == ["Nora keeps bees."]


@pytest.mark.parametrize("entailed", [0.0, 1.0])
def test_an_entailment_model_that_always_says_the_same_fails(entailed):
    assert not scoring.qualify_entailment(lambda pairs: [Inference(entailed, 0)] * len(pairs))["passed"]

"""Eq. 2, and the state built on it."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartsay.perception import FAMILY_OF, LABELS_BY_FAMILY, Reading, TextEmotion, Trajectory, fuse
from heartsay.vocabulary import FAMILIES

seeded = settings(derandomize=True, deadline=None)


def scores(**named: float) -> dict[str, float]:
    rest = (1 - sum(named.values())) / (len(FAMILIES) - len(named))
    return {family: named.get(family, rest) for family in FAMILIES}


def words(shares: dict[str, float], label: str = "", confidence: float | None = None) -> TextEmotion:
    labels = {names[0]: shares[family] for family, names in LABELS_BY_FAMILY.items()}
    if label:
        labels |= {LABELS_BY_FAMILY[FAMILY_OF[label]][0]: 0.0, label: shares[FAMILY_OF[label]]}
    sure = max(shares.values()) if confidence is None else confidence
    return TextEmotion(shares, sure, labels, 0.7 * (1 - shares["neutral"]))


def voice(**named: float) -> Reading:
    return Reading(scores(**named), max(named.values()))


units = st.floats(0, 1, allow_subnormal=False)
distributions = (
    st.lists(units, min_size=len(FAMILIES), max_size=len(FAMILIES))
    .filter(lambda shares: sum(shares) > 0.01)
    .map(lambda shares: {family: share / sum(shares) for family, share in zip(FAMILIES, shares, strict=True)})
)
texts = st.builds(words, distributions, confidence=units)
voices = st.builds(Reading, distributions, units, units)


@seeded
@given(texts, voices)
def test_unified_is_the_weighted_sum(text, heard):
    state = fuse(text, heard)
    for family in FAMILIES:
        expected = state.beta * heard.scores[family] + (1 - state.beta) * text.scores[family]
        assert state.unified[family] == pytest.approx(expected)
    assert state.unified[state.family] == max(state.unified.values())
    assert FAMILY_OF[state.label] == state.family
    assert 0 <= state.beta <= 1
    assert 0 <= state.distress <= state.intensity <= 1


@seeded
@given(texts)
def test_typed_text_is_the_words_alone(text):
    state = fuse(text, None)
    assert (state.beta, state.voice, state.mismatch) == (0, None, False)
    assert state.unified == pytest.approx(text.scores)


@seeded
@given(texts, distributions, units, units)
def test_beta_follows_the_voices_confidence(text, heard, one, other):
    low, high = (fuse(text, Reading(heard, each)).beta for each in sorted((one, other)))
    assert low <= high + 1e-12


@seeded
@given(distributions, voices, units, units)
def test_beta_falls_with_the_words_confidence(said, heard, one, other):
    unsure, sure = (fuse(words(said, confidence=each), heard).beta for each in sorted((one, other)))
    assert sure <= unsure + 1e-12


@seeded
@given(texts, st.none() | voices)
def test_json_keeps_the_contract_and_the_equation(text, heard):
    shown = json.loads(json.dumps(fuse(text, heard).to_json()))
    assert " ".join(shown) == "label family intensity trajectory beta mismatch voice text unified"
    assert (shown["voice"] is None) == (heard is None)
    for each in filter(None, (shown["voice"], shown["text"], shown["unified"])):
        assert tuple(each) == FAMILIES
        assert sum(each.values()) == pytest.approx(1)
    for family in FAMILIES if heard else ():
        expected = shown["beta"] * shown["voice"][family] + (1 - shown["beta"]) * shown["text"][family]
        assert shown["unified"][family] == pytest.approx(expected, abs=1e-3)


def test_numpy_scores_from_the_voice_model_still_print():
    heard = Reading({"anger": np.float32(0.8), "neutral": np.float32(0.2)}, np.float32(0.8))
    assert json.loads(json.dumps(fuse(words(scores(neutral=0.9)), heard).to_json()))["family"] == "anger"


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_a_clear_voice_outweighs_emotionless_words(family):
    assert fuse(words(scores(neutral=0.99)), voice(**{family: 0.55})).family == family


def test_a_guessing_voice_does_not():
    state = fuse(words(scores(neutral=0.95)), Reading(scores(anger=0.3, neutral=0.2), 0.2))
    assert (state.family, state.mismatch) == ("neutral", False)


@seeded
@given(texts)
def test_a_blind_guess_leaves_the_words_alone(text):
    assert fuse(text, Reading(scores(), 1 / 7)).unified == pytest.approx(text.scores)


@seeded
@given(st.sampled_from(FAMILIES[1:]), st.floats(0.7, 1), units, distributions)
def test_no_neutral_voice_outvotes_clear_words(family, clear, doubt, heard):
    level = heard | {"neutral": max(heard.values())}
    level = {each: share / sum(level.values()) for each, share in level.items()}
    said = words(scores(**{family: clear, "neutral": doubt * (1 - clear)}))
    assert fuse(said, Reading(level, level["neutral"])).family == family


def test_arousal_raises_the_intensity_and_nothing_else():
    quiet, excited = (fuse(words(scores(neutral=0.9)), Reading(scores(fear=0.8), 0.8, each)) for each in (0.1, 0.9))
    assert excited.intensity > quiet.intensity + 0.1
    assert (excited.beta, excited.unified) == (quiet.beta, quiet.unified)


def test_a_level_voice_does_not_cancel_sad_words():
    state = fuse(words(scores(sadness=0.8), "grieving"), voice(neutral=0.95))
    assert (state.label, state.mismatch) == ("grieving", False)


@pytest.mark.parametrize(
    "heard", [{"neutral": 0.99}, {"neutral": 0.8}, {"neutral": 0.5}, {"joy": 0.3, "neutral": 0.28}]
)
def test_a_level_or_unsure_voice_leaves_a_likely_feeling_standing(heard):
    assert fuse(words(scores(sadness=0.67, neutral=0.15)), voice(**heard)).family == "sadness"


@seeded
@given(texts, distributions)
def test_a_voice_that_sounds_neutral_raises_no_mismatch(text, heard):
    level = heard | {"neutral": max(heard.values())}
    level = {family: share / sum(level.values()) for family, share in level.items()}
    assert not fuse(text, Reading(level, level["neutral"])).mismatch


def test_calm_speech_with_plain_words_stays_neutral():
    state = fuse(words(scores(neutral=0.7)), voice(neutral=0.45, sadness=0.35))
    assert (state.family, state.mismatch) == ("neutral", False)


def test_im_fine_in_a_low_voice_is_resigned_and_flagged():
    state = fuse(words(scores(neutral=0.8), "calm"), voice(sadness=0.7))
    assert (state.label, state.mismatch) == ("resigned", True)


def test_two_painful_feelings_are_no_mismatch():
    assert not fuse(words(scores(sadness=0.9)), voice(anger=0.9)).mismatch
    assert fuse(words(scores(sadness=0.9)), voice(joy=0.9)).mismatch


def test_joy_is_intense_but_not_distress():
    glad, scared = (fuse(words(scores(**{family: 0.95})), None) for family in ("joy", "fear"))
    assert glad.intensity == pytest.approx(scared.intensity)
    assert glad.distress < 0.1 < 0.6 < scared.distress


def test_trajectory_compares_with_recent_turns_only():
    calm, upset = words(scores(neutral=0.9)), words(scores(anger=0.9))
    quiet, loud = fuse(calm, None), fuse(upset, None)
    assert loud.trajectory is Trajectory.STABLE
    assert fuse(upset, None, [quiet]).trajectory is Trajectory.INCREASING
    assert fuse(calm, None, [loud]).trajectory is Trajectory.DECLINING
    assert fuse(upset, None, [quiet] * 9 + [loud] * 3).trajectory is Trajectory.STABLE

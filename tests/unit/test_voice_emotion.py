"""The shipped head's mechanics. What it hears in real speech is measured by `held_out_predictions`."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartsay_audio import RATE, AudioError, ModelLoadError
from heartsay_audio.emotion import (
    FAMILIES,
    Baseline,
    VoiceEmotionModel,
    VoiceEncoder,
    VoiceFeatures,
    merge,
    voice_features,
)
from heartsay_audio.emotion.classifier import HISTORY_TURNS, Classifier

MODEL = VoiceEmotionModel.load()


def turn(seed, spread=0.7):
    """Features scattered about the middle of the training speech."""
    known = MODEL._projection
    offset = np.random.default_rng(seed).normal(0, spread, len(known.centre))
    return VoiceFeatures((known.centre + known.scale * offset).astype(np.float32), 3.0, 1.5, 40.0)


def learned(turns):
    baseline = None
    for features in turns:
        baseline = MODEL.learn(baseline, features)
    return baseline


def features_of(audio, width=512):
    states = np.random.default_rng(0).normal(size=(3, max(1, len(audio) // 320), width)).astype(np.float32)
    return voice_features(audio.astype(np.float32), SimpleNamespace(encode=lambda audio: states))


def test_the_shipped_head_names_its_encoder():
    assert MODEL.encoder == "openai/whisper-base"


@pytest.mark.parametrize("contents", [None, b"", b"\6\0\0\0\x09\0Whis", b"\7\0\0\0", b"\6\0\0\0" + bytes(10)])
def test_an_encoder_without_its_weights_is_refused(tmp_path, contents):
    if contents is not None:
        (tmp_path / "model.bin").write_bytes(contents)
    with pytest.raises(ModelLoadError, match="fetch it again"):
        VoiceEncoder(tmp_path, name="whisper")


def test_a_turn_does_not_import_torch():
    code = "import sys, heartsay_audio.emotion as e; e.VoiceEmotionModel.load(); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 999), st.floats(0, 1e4), st.integers(0, 6), st.floats(0, 60), st.floats(0, 60))
def test_scores_are_probabilities(seed, spread, earlier, seconds, clarity_db):
    baseline = learned(turn(seed + n + 1, spread) for n in range(earlier))
    features = VoiceFeatures(turn(seed, spread).vector, seconds, seconds / 2, clarity_db)
    emotion = MODEL.read(features, baseline)
    assert tuple(emotion.scores) == FAMILIES
    assert min(emotion.scores.values()) >= 0
    assert sum(emotion.scores.values()) == pytest.approx(1)
    assert 0 <= emotion.arousal <= 1
    assert emotion.confidence == emotion.scores[emotion.family]


@pytest.mark.parametrize("worse", [{"seconds": 0.5}, {"clarity_db": 10.0}, {"voiced_seconds": 0.05}])
@pytest.mark.parametrize("seed", range(3))
def test_short_or_noisy_audio_lowers_confidence(worse, seed):
    assert MODEL.read(replace(turn(seed), **worse), None).confidence < MODEL.read(turn(seed), None).confidence


@pytest.mark.parametrize("audio", [np.zeros(0), np.ones(1), np.zeros(RATE), np.ones(RATE)])
def test_audio_without_a_voice_is_a_blind_guess_and_teaches_nothing(audio):
    features = features_of(audio)
    assert MODEL.read(features, None).confidence == pytest.approx(1 / 7)
    assert MODEL.read(features, None).arousal == 0.5
    assert MODEL.learn(None, features).turns == 0


def test_clipped_audio_is_read():
    features = features_of(np.sign(np.sin(np.arange(RATE) * 2 * np.pi * 150 / RATE)))
    assert features.seconds == 1
    assert MODEL.read(features, None).confidence > 1 / 7


def test_features_of_another_encoder_are_refused():
    with pytest.raises(AudioError, match="whisper-base"):
        MODEL.read(features_of(np.zeros(RATE), width=768), None)


def test_a_baseline_changes_the_reading_and_is_not_changed_itself():
    baseline = learned(map(turn, range(5)))
    before = baseline.to_bytes()
    assert MODEL.read(turn(9), baseline) != MODEL.read(turn(9), None)
    assert MODEL.learn(baseline, turn(9)).turns == 6
    assert baseline.to_bytes() == before


def heard_after(earlier, family, offset):
    """What a classifier of seven well-spaced families makes of a speaker whose views are all moved by `offset`."""
    means = 4 * np.eye(7)
    views = means[[FAMILIES.index(each) for each in (*earlier, family)]] + offset
    views[:-1] += np.random.default_rng(0).normal(size=(len(earlier), 7))
    classifier = Classifier(np.eye(7), means, np.eye(7), np.eye(7), np.ones(7))
    return FAMILIES[classifier.log_chances(views[-1], views[:-1]).argmax()]


def test_varied_turns_reveal_a_voice_that_always_sounds_angry():
    harsh = 5 * np.eye(7)[FAMILIES.index("anger")]
    assert heard_after([], "joy", harsh) == "anger"
    assert [heard_after(FAMILIES * 3, family, harsh) for family in FAMILIES] == list(FAMILIES)


@pytest.mark.parametrize("mood", ["neutral", "sadness", "fear"])
def test_a_steady_mood_is_not_averaged_away_and_a_change_is_heard(mood):
    assert [heard_after([mood] * 20, family, 0) for family in (mood, "anger")] == [mood, "anger"]


@pytest.mark.parametrize("mood", FAMILIES)
def test_the_shipped_head_keeps_a_typical_mood_through_a_whole_baseline(mood):
    shipped = MODEL._classifier
    typical = shipped.means[FAMILIES.index(mood)]
    noise = np.random.default_rng(0).normal(0, 0.8, (HISTORY_TURNS, len(typical)))
    views = np.vstack([typical + noise - noise.mean(axis=0), typical]) @ np.linalg.pinv(shipped.whitening)
    assert FAMILIES[shipped.log_chances(views[-1], views[:-1]).argmax()] == mood


def test_a_baseline_keeps_only_recent_turns():
    turns = [turn(n) for n in range(HISTORY_TURNS + 5)]
    assert learned(turns) == learned(turns[5:]) != learned(turns[6:])


def test_a_baseline_survives_storage():
    baseline = learned(map(turn, range(5)))
    assert MODEL.read(turn(9), Baseline.from_bytes(baseline.to_bytes())) == MODEL.read(turn(9), baseline)


@pytest.mark.parametrize("other", [{"encoder": "openai/whisper-small"}, {"head": "retrained"}])
def test_another_models_baseline_is_ignored(other):
    foreign = Baseline.from_bytes(replace(learned(map(turn, range(5))), **other).to_bytes())
    assert MODEL.read(turn(9), foreign) == MODEL.read(turn(9), None)
    assert MODEL.learn(foreign, turn(9)) == MODEL.learn(None, turn(9))


def test_a_baseline_of_version_0_1_opens_and_is_learned_again():
    header = b'{"version": 1, "encoder": "openai/whisper-base", "head": "0123456789abcdef", "turns": 2}\n'
    stored = Baseline.from_bytes(header + np.arange(28, dtype="<f4").tobytes())
    assert (stored.turns, stored.views[1, 0]) == (2, 14)
    assert MODEL.read(turn(9), stored) == MODEL.read(turn(9), None)
    assert MODEL.learn(stored, turn(9)) == MODEL.learn(None, turn(9))


@settings(derandomize=True, deadline=None)
@given(st.binary(), st.integers(0, 200))
def test_damaged_or_newer_baselines_are_empty(junk, cut):
    stored = learned(map(turn, range(3))).to_bytes()
    for data in (junk, stored[:cut], stored.replace(b'"version": 1', b'"version": 2')):
        assert Baseline.from_bytes(data).turns == 0


def test_merged_segments_count_by_their_voice():
    long, cough = replace(turn(0), voiced_seconds=3.0), replace(turn(1), voiced_seconds=1.0, seconds=2.0)
    merged = merge([long, cough])
    assert (merged.seconds, merged.voiced_seconds) == (5.0, 4.0)
    np.testing.assert_allclose(merged.vector, 0.75 * long.vector + 0.25 * cough.vector, atol=0.02)
    assert np.isfinite(merge([replace(long, voiced_seconds=0.0)] * 2).vector).all()
    with pytest.raises(ValueError, match="at least one"):
        merge([])


def test_a_saved_head_reads_the_same_and_keeps_its_baselines(tmp_path):
    MODEL.save(tmp_path / "head")
    baseline = learned(map(turn, range(5)))
    assert VoiceEmotionModel.load(tmp_path / "head").read(turn(9), baseline) == MODEL.read(turn(9), baseline)


@pytest.mark.parametrize(
    "change",
    [
        {"layout": 99},
        {"format": 1, "layout": 1},
        {"known": np.ones(3)},
        {"known": np.zeros(7)},
        {"offsets": -MODEL._classifier.offsets},
        {"known": np.full(7, np.nan)},
        {"known": np.array([{}] * 7, dtype=object)},
    ],
)
def test_a_head_with_wrong_contents_is_refused(tmp_path, change):
    path = tmp_path / "head.npz"
    MODEL.save(path)
    with np.load(path) as file:
        arrays = dict(file)
    np.savez(path, **arrays | change)
    with pytest.raises(ModelLoadError, match="train it again"):
        VoiceEmotionModel.load(path)


@pytest.mark.parametrize("keep", [None, 0, 10, 5000, -30])
def test_a_missing_or_cut_head_is_refused(tmp_path, keep):
    path = tmp_path / "head.npz"
    if keep is not None:
        MODEL.save(path)
        path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(ModelLoadError, match=r"head\.npz"):
        VoiceEmotionModel.load(path)

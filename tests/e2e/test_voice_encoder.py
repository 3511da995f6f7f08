"""Voice emotion's encoder, on the real weights."""

import ctranslate2
import numpy as np
import pytest
from faster_whisper.feature_extractor import FeatureExtractor

from heartsay.models import VOICE_ENCODER, Kind, asset_for
from heartsay_audio import RATE
from heartsay_audio.emotion import VoiceEncoder, encoder, voice_features
from heartsay_audio.emotion.weights import read_encoder_weights

SENTENCE = "I would like to talk about my week, because it has been a long one."


def test_all_six_layers_give_what_ctranslate2_gives(models, say, monkeypatch):
    folder = models.models.ready(asset_for(Kind.ASR, VOICE_ENCODER))
    audio = say(SENTENCE)[: 2 * RATE]
    monkeypatch.setattr(encoder, "LAYERS", 6)
    last = VoiceEncoder(folder, name=VOICE_ENCODER, threads=1).encode(audio)[-1]
    weights = read_encoder_weights(folder / "model.bin")
    last = (last - last.mean(axis=1, keepdims=True)) / last.std(axis=1, keepdims=True)
    ours = last * weights["layer_norm/gamma"] + weights["layer_norm/beta"]

    mel = np.ascontiguousarray(FeatureExtractor()(0.7 * audio / np.abs(audio).max(), padding=0)[None])
    whisper = ctranslate2.models.Whisper(str(folder), compute_type="float32", intra_threads=1)
    theirs = np.array(whisper.encode(ctranslate2.StorageView.from_array(mel)))[0]
    np.testing.assert_allclose(ours, theirs, atol=0.05)


def test_the_level_changes_nothing(models, say):
    loud, quiet = (voice_features(say(SENTENCE) * gain, models.voice_encoder).vector for gain in (1, 0.01))
    np.testing.assert_allclose(quiet, loud, atol=0.01)


@pytest.mark.parametrize("length", [0, 1, 401, 799, 5 * RATE - 1, 5 * RATE + 1, 26 * RATE])
def test_any_audio_gives_finite_features_from_a_bounded_number_of_frames(models, length):
    audio = np.resize(np.array([0, 0.5, np.nan, np.inf], dtype=np.float32), length)
    assert np.isfinite(voice_features(audio, models.voice_encoder).vector).all()
    assert models.voice_encoder.encode(audio).shape[1] <= 250

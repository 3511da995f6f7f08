"""The decoder that checks a guess, against CTranslate2's own on the same weights."""

import numpy as np
import pytest

from heartsay_audio.decoding import GuessingDecoder, PlainDecoder
from heartsay_audio.decoding.weights import quantised
from heartsay_lab.wer import word_error_rate

SENTENCE = "I would like to talk about my week, because it has been a long one."


@pytest.fixture(scope="module")
def speech(say):
    return say(SENTENCE)


def test_both_decoders_hear_the_same(models, speech, monkeypatch):
    whisper = models.whisper
    if whisper.device != "cpu":
        pytest.skip("a GPU decodes with CTranslate2 alone")
    assert isinstance(whisper.decoder, GuessingDecoder)
    ours = whisper.transcribe(speech, hint="Anna, Bob.")
    monkeypatch.setattr(whisper, "decoder", PlainDecoder(whisper.model, whisper._tokenizer))
    theirs = whisper.transcribe(speech, hint="Anna, Bob.")
    assert word_error_rate([theirs.text], [ours.text]) == 0
    assert ours.log_probability == pytest.approx(theirs.log_probability, abs=0.05)


@pytest.mark.parametrize(
    "guess",
    [SENTENCE, "I would like to walk about my week, because", "Bananas are blue.", f"{SENTENCE} And more. " * 60],
    ids=["right", "partly", "wrong", "too long"],
)
def test_a_guess_does_not_sway_the_words(models, speech, guess):
    assert models.whisper.transcribe(speech, guess=guess).text == models.whisper.transcribe(speech).text


def test_weights_stored_as_floats_are_quantised_by_row():
    matrix = (np.random.default_rng(0).normal(size=(3, 128)) * [[1], [100], [0]]).astype(np.float16)
    rows, steps = quantised({"a/weight": matrix}, "a")
    assert rows.dtype == np.int8
    assert np.all(np.abs(rows * steps[:, None] - matrix) <= steps[:, None] * 0.51)

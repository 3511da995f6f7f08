"""How the tone, the person's voice and their wishes move the pace and loudness of a reply."""

import numpy as np
import pytest

from heartsay.dialogue import Tone
from heartsay.perception import Reading
from heartsay.voice.heads import Change
from heartsay.voice.manner import LOUDEST, SLOWEST, Manner
from heartsay.voice.playback import delivery_for
from heartsay_audio.delivery import CEILING, at_volume

EXCITED, SUBDUED = Reading({"neutral": 0.1, "fear": 0.9}, 0.9, 0.95), Reading({"neutral": 0.1, "sadness": 0.9}, 0.9, 0)


@pytest.mark.parametrize("tone", Tone)
def test_a_subdued_voice_slows_the_reply_and_a_calm_or_unclear_one_does_not(tone):
    usual = delivery_for(tone, None)
    assert 0.9 * usual.pace < delivery_for(tone, SUBDUED).pace < usual.pace
    assert delivery_for(tone, Reading({"neutral": 1.0}, 1.0, 0)) == usual
    assert delivery_for(tone, Reading({"neutral": 0.2, "joy": 0.4, "sadness": 0.4}, 0.4, 0.5)) == usual


@pytest.mark.parametrize("tone", Tone)
def test_an_excited_voice_quickens_only_a_reply_that_is_not_meant_to_calm(tone):
    quicker = delivery_for(tone, EXCITED).pace > delivery_for(tone, None).pace
    assert quicker == (tone in (Tone.WARM, Tone.BRIGHT))


def test_a_gentle_reply_is_the_slowest_and_softest_and_a_bright_one_the_reverse():
    deliveries = [delivery_for(tone, None) for tone in (Tone.GENTLE, Tone.STEADY, Tone.WARM, Tone.BRIGHT)]
    for values in zip(*((each.pace, -each.pauses, each.volume) for each in deliveries), strict=True):
        assert list(values) == sorted(set(values))


def test_requests_add_up_to_a_limit_and_can_be_undone():
    manner = Manner(voice="bf_emma")
    assert manner.changed({Change.SLOWER}).changed({Change.FASTER}) == manner
    for _ in range(9):
        manner = manner.changed({Change.SLOWER, Change.LOUDER})
    assert manner == Manner.from_bytes(manner.to_bytes()) == Manner(voice="bf_emma", pace=SLOWEST, volume=LOUDEST)
    assert manner.changed({Change.USUAL}) == Manner(voice="bf_emma")


@pytest.mark.parametrize("stored", [None, b"\xff", b"[]", b'{"pace": 0}', b'{"volume": NaN}'])
def test_a_stored_manner_that_is_not_valid_is_the_usual_one(stored):
    assert Manner.from_bytes(stored) == Manner()


def test_louder_speech_has_its_soft_parts_raised_and_never_clips():
    wave = np.sin(np.arange(8000) * 0.05, dtype=np.float32)
    louder = at_volume(np.concatenate([0.2 * wave, 0.8 * wave]), LOUDEST, 16_000)
    assert np.abs(louder[:7000]).max() == pytest.approx(0.2 * LOUDEST, abs=0.01)
    assert np.abs(louder).max() == pytest.approx(CEILING, abs=0.01)
    assert np.corrcoef(louder[9000:], wave[1000:])[0, 1] > 0.999

"""How the person's voice moves the pace of a reply."""

import pytest

from heartsay.dialogue import Tone
from heartsay.perception import Reading
from heartsay.voice.playback import delivery_for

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

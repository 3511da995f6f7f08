"""Text as phonemes, from the espeak-ng inside Piper."""

from typing import Any, cast

from piper import PiperVoice
from piper.config import PhonemeType, PiperConfig


def phonemes(text: str, accent: str = "en-us") -> str:
    """The text in IPA, with its stress marks, spaces and punctuation."""
    # espeak-ng has one state for the whole process, and the lock on it is inside `PiperVoice`.
    config = PiperConfig(0, 1, 0, accent, {}, PhonemeType.ESPEAK)
    return " ".join("".join(sentence) for sentence in PiperVoice(cast(Any, None), config).phonemize(text))

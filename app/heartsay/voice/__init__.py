"""Spoken conversation. `Ears` is here; `call`, `line` and `device` also load LiveKit, so are imported by name."""

from heartsay.voice.ears import Ears, Heard, words_of
from heartsay.voice.timing import COUNTED_WORD

__all__ = ["COUNTED_WORD", "Ears", "Heard", "words_of"]

"""Spoken conversation. Start at `session.py`, which holds a spoken turn from top to bottom.

Only what needs no LiveKit is imported here. Import `Call` from `session`, and a transport from `transports`.
"""

from heartsay.voice.analyzer import SpeechAnalyzer, SpeechSegment, words_of
from heartsay.voice.timing import COUNTED_WORD

__all__ = ["COUNTED_WORD", "SpeechAnalyzer", "SpeechSegment", "words_of"]

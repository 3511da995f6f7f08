"""Whisper's greedy decoding, by CTranslate2 or by a decoder that can check a guess in one pass."""

from heartsay_audio.decoding.greedy import Decoded, Decoder, GuessingDecoder, PlainDecoder
from heartsay_audio.decoding.weights import read_weights

__all__ = ["Decoded", "Decoder", "GuessingDecoder", "PlainDecoder", "read_weights"]

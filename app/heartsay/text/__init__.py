"""Text made ready to read, the sentence encoder that recall uses, and its tuned copy that perception uses."""

from heartsay.text.encoder import TextEncoder
from heartsay.text.prose import has_words, passages, plain, sentences
from heartsay.text.tuned import TunedEncoder, Tuning

__all__ = ["TextEncoder", "TunedEncoder", "Tuning", "has_words", "passages", "plain", "sentences"]

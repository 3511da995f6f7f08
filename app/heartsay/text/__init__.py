"""Text made ready to read, the sentence encoder, the tuned encoder of perception, and the entailment model."""

from heartsay.text.encoder import Backbone, TextEncoder
from heartsay.text.entailment import EntailmentModel, Inference
from heartsay.text.prose import has_words, passages, plain, sentences, split_sentences
from heartsay.text.tuned import TunedEncoder, Tuning

__all__ = [
    "Backbone",
    "EntailmentModel",
    "Inference",
    "TextEncoder",
    "TunedEncoder",
    "Tuning",
    "has_words",
    "passages",
    "plain",
    "sentences",
    "split_sentences",
]

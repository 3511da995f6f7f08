"""Text made ready to read, the sentence encoder, the tuned encoder of perception, and the two cross-encoders."""

from heartsay.text.encoder import WHOLE_GRAPH, Backbone, TextEncoder
from heartsay.text.entailment import EntailmentModel, Inference
from heartsay.text.gru import gru_step
from heartsay.text.prose import has_words, passages, plain, sentences, split_sentences
from heartsay.text.reranker import Reranker
from heartsay.text.tuned import TunedEncoder, Tuning

__all__ = [
    "WHOLE_GRAPH",
    "Backbone",
    "EntailmentModel",
    "Inference",
    "Reranker",
    "TextEncoder",
    "TunedEncoder",
    "Tuning",
    "gru_step",
    "has_words",
    "passages",
    "plain",
    "sentences",
    "split_sentences",
]

"""The sentence encoder that text emotion, intent, risk and recall share, and the heads that read it."""

from heartsay.text._encoder import TextEncoder
from heartsay.text._head import Head, softmax
from heartsay.text._prose import has_words, passages, plain, sentences
from heartsay.text._reader import SPAN_HEAD, Reader, Span, SpanReader

__all__ = [
    "SPAN_HEAD",
    "Head",
    "Reader",
    "Span",
    "SpanReader",
    "TextEncoder",
    "has_words",
    "passages",
    "plain",
    "sentences",
    "softmax",
]

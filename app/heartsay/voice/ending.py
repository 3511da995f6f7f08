"""Whether a turn is unfinished: a small recurrent network reads its words, and gives the odds of a full stop next."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from heartsay.text import Backbone, gru_step

Array = NDArray[np.float32]

# Word pieces further back than this say little about whether a sentence is whole.
LAST_PIECES = 40
FULL_STOP, COMMA, WORD = range(3)
"""What may follow a word, in the order of the network's outputs."""
# In running text a whole clause often goes on, so a turn is taken for whole unless a full stop is this unlikely.
WHOLE_FROM = 0.05
# How Whisper closes a transcript is all that is known here of how it sounded. It gives a full stop or a question
# mark to speech that broke off too. These multiply the chance of a whole turn, and are estimates.
MARKS = {"...": 0.1, "…": 0.1, ",": 0.1, "-": 0.1, "—": 0.1, "!": 2.0, "?": 1.0, ".": 1.0, "": 0.5}


def piece_ids(encoder: Backbone, text: str) -> list[int]:
    """The text's word pieces, without its closing punctuation. Every digit is a 0, so that only their count matters."""
    text = re.sub(r"(?<=\d)(?:[-. ]|, ?)(?=\d)", "", text).rstrip(".…?!,;:-—\"' ")
    ids: list[int] = encoder.token_ids(re.sub(r"\d", " 0 ", text))[1:-1].tolist()
    return ids


@dataclass(frozen=True)
class EndingModel:
    """A GRU, with its weights as PyTorch lays them out."""

    pieces: Array
    """For each of the encoder's word pieces, its row of `embeddings`. The rare ones share a row."""
    embeddings: Array
    input: Array
    input_bias: Array
    recurrent: Array
    recurrent_bias: Array
    output: Array
    output_bias: Array

    def full_stop(self, ids: list[int]) -> float:
        """The probability that a sentence ends after these word pieces."""
        state = np.zeros(self.recurrent.shape[1], dtype=np.float32)
        for row in self.embeddings[self.pieces[ids[-LAST_PIECES:]].astype(int)] @ self.input.T + self.input_bias:
            state = gru_step(state, row, self.recurrent, self.recurrent_bias)
        return float(np.exp(log_softmax(self.output @ state + self.output_bias)[FULL_STOP]))

    def is_unfinished(self, encoder: Backbone, text: str) -> bool:
        """Whether a person who pauses after these words is likely to go on."""
        end = " ".join(text.split()[-LAST_PIECES:]).rstrip("\"' ")
        weight = next(weight for mark, weight in MARKS.items() if end.endswith(mark))
        return weight * self.full_stop(piece_ids(encoder, end)) < WHOLE_FROM

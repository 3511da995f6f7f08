"""An extractive reader: it points at the words of a text that answer a question, and so cannot make any up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from heartsay.errors import ModelError

SPAN_HEAD = "span_head.npy"
"""The file, beside the converted encoder, with the two vectors that score a token as a start and as an end."""

# A question and its text together. A spoken turn of 150 words fits.
MAX_TOKENS = 256
MAX_ANSWER_TOKENS = 20


@dataclass(frozen=True)
class Span:
    text: str
    score: float
    """The sum of two logits. It compares across texts, and is no probability."""


class Reader(Protocol):
    def read(self, question: str, texts: Sequence[str]) -> list[Span]:
        """The best answer in each text, whether or not it holds one."""


class SpanReader:
    """A DistilBERT that was tuned on SQuAD, on CTranslate2. It loads on first use, and is safe to share."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        self._folder, self._threads = folder, threads

    def read(self, question: str, texts: Sequence[str]) -> list[Span]:
        tokenizer, encoder, head = self._loaded
        found = []
        for text in texts:
            pair = tokenizer.encode(question, text)
            states = np.asarray(encoder.forward_batch([pair.ids]).last_hidden_state)[0]
            found.append(best_span(text, pair, states @ head.T))
        return found

    @cached_property
    def _loaded(self) -> tuple[Tokenizer, Any, NDArray[np.float32]]:
        import ctranslate2

        try:
            tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
            encoder = ctranslate2.Encoder(str(self._folder), intra_threads=self._threads)
            head = np.load(self._folder / SPAN_HEAD)
        except Exception as error:  # these libraries have no common error type
            raise ModelError(f"{self._folder} does not load: run `heartsay models pull --force`.") from error
        tokenizer.enable_truncation(MAX_TOKENS)
        return tokenizer, encoder, head


def best_span(text: str, pair: Encoding, logits: NDArray[np.float32]) -> Span:
    """The run of whole words in the second text of a pair whose start and end score highest."""
    words = [word if part == 1 else None for word, part in zip(pair.word_ids, pair.sequence_ids, strict=True)]
    starts = [word is not None and word != before for word, before in zip(words, [None, *words], strict=False)]
    ends = [word is not None and word != after for word, after in zip(words, [*words[1:], None], strict=True)]
    allowed = np.tril(np.triu(np.outer(starts, ends)), MAX_ANSWER_TOKENS)
    if not allowed.any():
        return Span("", -np.inf)
    scores = np.where(allowed, logits[:, 0, None] + logits[None, :, 1], -np.inf)
    first, last = np.unravel_index(scores.argmax(), scores.shape)
    return Span(text[pair.offsets[first][0] : pair.offsets[last][1]], float(scores[first, last]))

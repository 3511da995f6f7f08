"""Scores the passages of a persona's documents by how likely they are to answer a question."""

from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from heartsay.dialogue.personas.guide import Guide
from heartsay.dialogue.personas.pages import Passage, read_folder
from heartsay.text import split_sentences

# A passage scores the mean of each question token's best match in it. To that are added these shares of the
# question's cosine with its nearest sentence, and with its whole page.
SENTENCE_WEIGHT, PAGE_WEIGHT = 0.3, 0.2


class Matcher(Protocol):
    """The encoder that documents are searched with."""

    def token_states(self, text: str) -> NDArray[np.float32]:
        """A vector for each token, between those of the marks of the text's start and end."""


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9), np.float32)


def _sentences_of(passage: Passage) -> list[str]:
    """Without the headings."""
    return split_sentences(passage.text.partition(": ")[2]) or [passage.text]


def _starts(lengths: list[int]) -> NDArray[np.int64]:
    return np.cumsum([0, *lengths[:-1]], dtype=np.int64)


class Documents:
    """A folder, read and embedded once. Safe to share between threads. Raises `ConfigError` if it cannot be read.

    Matching token by token (late interaction) finds a detail that is lost in a passage's one vector.
    """

    def __init__(self, folder: Path, matcher: Matcher) -> None:
        self._matcher, self.passages = matcher, read_folder(folder)
        self.whole: Guide | None = None
        """All of the passages, once the LLM has read them. Every conversation shares it, under `in_use`."""
        self.in_use = Lock()
        states = [matcher.token_states(each.text) for each in self.passages]
        # What all of the documents have in common, such as the name of the place, tells no passage from another.
        self._centre = sum(each.sum(axis=0) for each in states) / sum(map(len, states))
        self._tokens = np.concatenate([self._centred(each) for each in states])
        self._token_starts = _starts([len(each) - 2 for each in states])
        sentences = [*map(_sentences_of, self.passages)]
        self._sentences = _unit(np.array([matcher.token_states(each).mean(axis=0) for each in chain(*sentences)]))
        self._sentence_starts = _starts([*map(len, sentences)])
        sources, self._page_of = np.unique([each.source for each in self.passages], return_inverse=True)
        wholes = _unit(np.array([each.mean(axis=0) for each in states]))
        self._pages = _unit(np.array([wholes[self._page_of == at].sum(axis=0) for at in range(len(sources))]))

    def scores(self, *wordings: str) -> dict[Passage, float]:
        """Each passage's mean score for the wordings of a question: about 0.2 off its subject, and 0.7 on it."""
        return dict(zip(self.passages, np.mean([*map(self._scores, wordings)], axis=0).tolist(), strict=True))

    def _scores(self, question: str) -> NDArray[np.float32]:
        states = self._matcher.token_states(question)
        if not len(tokens := self._centred(states)):
            return np.zeros(len(self.passages), np.float32)
        whole = _unit(states.mean(axis=0))
        scores = np.maximum.reduceat(self._tokens @ tokens.T, self._token_starts).mean(axis=1)
        scores += SENTENCE_WEIGHT * np.maximum.reduceat(self._sentences @ whole, self._sentence_starts)
        return np.asarray(scores + PAGE_WEIGHT * (self._pages @ whole)[self._page_of])

    def _centred(self, states: NDArray[np.float32]) -> NDArray[np.float32]:
        return _unit(states[1:-1] - self._centre)

"""Finds the passages of a persona's documents that are likeliest to answer a question, and checks an answer."""

from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, utils

from heartsay.dialogue.personas.pages import Passage, read_folder
from heartsay.text import Inference, split_sentences

# A passage scores the mean of each question token's best match in it. To that are added these shares of the
# question's cosine with its nearest sentence, and with its whole page.
SENTENCE_WEIGHT, PAGE_WEIGHT = 0.3, 0.2
# The score from which a passage is shown, and the most that it may trail the best by.
BEARS_FROM, RUNNER_UP = 0.34, 0.15
# Each delays the reply by about 35 tokens.
MOST_SHOWN = 4
# The probability of entailment from which a sentence counts as said by the documents.
FOLLOWS_FROM = 0.3
# An answer is checked against this many of their sentences.
MOST_CHECKED = 2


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

    def __init__(self, folder: Path, matcher: Matcher, infer: Callable[[str, str], Inference]) -> None:
        self._matcher, self._infer, self.passages = matcher, infer, read_folder(folder)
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

    def search(self, *wordings: str) -> tuple[Passage, ...]:
        """The best passage for each wording of a question, then the second best. Empty if none is on the subject."""
        ranked = chain.from_iterable(zip_longest(*map(self._best, wordings)))
        return tuple(dict.fromkeys(filter(None, ranked)))[:MOST_SHOWN]

    def support(self, sentence: str, passages: Sequence[Passage]) -> bool:
        """Whether a sentence follows from the passages.

        The entailment model misses what stands in a longer text, so it reads the sentences that are most alike, alone
        and under their headings, before their whole passages.
        """
        found = [(said, each) for each in passages for said in _sentences_of(each)]
        if any(said == sentence for said, _ in found):
            return True
        found.sort(key=lambda each: -fuzz.token_set_ratio(sentence, each[0], processor=utils.default_process))
        premises = ((said, f"{each.text.partition(': ')[0]}: {said}", each.text) for said, each in found[:MOST_CHECKED])
        return any(self._infer(each, sentence).entailment >= FOLLOWS_FROM for each in dict.fromkeys(chain(*premises)))

    def _best(self, question: str) -> list[Passage]:
        states = self._matcher.token_states(question)
        if not len(tokens := self._centred(states)):
            return []
        whole = _unit(states.mean(axis=0))
        scores = np.maximum.reduceat(self._tokens @ tokens.T, self._token_starts).mean(axis=1)
        scores += SENTENCE_WEIGHT * np.maximum.reduceat(self._sentences @ whole, self._sentence_starts)
        scores += PAGE_WEIGHT * (self._pages @ whole)[self._page_of]
        least = max(scores.max() - RUNNER_UP, BEARS_FROM)
        return [self.passages[at] for at in np.argsort(-scores)[:MOST_SHOWN] if scores[at] >= least]

    def _centred(self, states: NDArray[np.float32]) -> NDArray[np.float32]:
        return _unit(states[1:-1] - self._centre)

"""Finds the passages of a persona's documents that answer a question."""

from collections.abc import Callable
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from heartsay.dialogue.personas.pages import Passage, read_folder
from heartsay.memory import Embedder

# The reranker reads this many of the passages that are nearest in meaning.
SHORTLIST = 6
# A passage scores its cosine, and this much for each unit of the reranker's logit above its floor. Alone, the
# reranker misses what is asked in other words, as "the loo" is.
LOGIT_WEIGHT, LOGIT_FLOOR = 0.02, -11.5
# The score from which a passage is shown, and the most that it may trail the best by: a stray one misleads the LLM.
BEARS_FROM, RUNNER_UP = 0.28, 0.12
# Each delays the reply by about 45 tokens.
MOST_SHOWN = 3


class Documents:
    """A folder, read and embedded once. Safe to share between threads. Raises `ConfigError` if it cannot be read."""

    def __init__(self, folder: Path, embedder: Embedder, rerank: Callable[[str, str], float]) -> None:
        self._embedder, self._rerank = embedder, rerank
        self.passages = read_folder(folder)
        self._vectors = embedder.embed([each.text for each in self.passages])

    def search(self, *wordings: str) -> tuple[Passage, ...]:
        """The best passage for each wording of a question, then the second best. Empty if none is on the subject."""
        ranked = chain.from_iterable(zip_longest(*map(self._best, wordings)))
        return tuple(dict.fromkeys(filter(None, ranked)))[:MOST_SHOWN]

    def _best(self, question: str) -> list[Passage]:
        cosines, scores = self._vectors @ self._embedder.embed([question])[0], {}
        for at in np.argsort(-cosines)[:SHORTLIST]:
            passage = self.passages[at]
            scores[passage] = cosines[at] + LOGIT_WEIGHT * (self._rerank(question, passage.text) - LOGIT_FLOOR)
        least = max(max(scores.values()) - RUNNER_UP, BEARS_FROM)
        return sorted((each for each in scores if scores[each] >= least), key=scores.__getitem__, reverse=True)

"""How near two single words are in meaning. It finds "loaf" in "I bake sourdough", which no stem or list does."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from heartsay.memory.lexical import CACHED_WORDS, keywords, names
from heartsay.memory.lexicon import COMMON, COMPANIONS, FRAME
from heartsay.memory.types import Embedder, Vector

# A new word costs about a millisecond, so only this many of each text are compared.
MOST_WORDS = 8
_GENERAL = FRAME | COMMON | COMPANIONS


@runtime_checkable
class BatchEncoder(Protocol):
    """An embedder that can take texts of one length together, which for single words is four times as fast."""

    def token_ids(self, text: str) -> NDArray[np.int64]: ...

    def batch_states(self, ids: NDArray[np.int64]) -> Vector: ...


def _particulars(text: str) -> list[str]:
    people = names(text)
    return [word for term, word in keywords(text).items() if term not in _GENERAL and term not in people]


class Kinship:
    """Safe to share between threads."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vector] = {}

    def nearest(self, these: Collection[str], those: Collection[str]) -> dict[str, float]:
        """For each of these words, its cosine with the nearest of those. Of many, the longest words are taken."""
        ours, theirs = (sorted(words, key=lambda word: (-len(word), word))[:MOST_WORDS] for words in (these, those))
        if not (ours and theirs):
            return {}
        vectors = self._of([*ours, *theirs])
        cosines = vectors[: len(ours)] @ vectors[len(ours) :].T
        return dict(zip(ours, cosines.max(axis=1).tolist(), strict=True))

    def between(self, text: str, other: str) -> float:
        """The cosine of the two texts' nearest words, of those that say what each is about."""
        return max(self.nearest(_particulars(text), _particulars(other)).values(), default=0.0)

    def _of(self, words: Sequence[str]) -> Vector:
        if len(self._vectors) > CACHED_WORDS:
            self._vectors = {}
        known = self._vectors  # another thread may start a new one meanwhile
        if new := sorted({word for word in words if word not in known}):
            known.update(self._embed(new))
        return np.array([known[word] for word in words])

    def _embed(self, words: Sequence[str]) -> dict[str, Vector]:
        encoder = self._embedder
        if not isinstance(encoder, BatchEncoder):
            return dict(zip(words, encoder.embed(words), strict=True))
        by_length: defaultdict[int, dict[str, NDArray[np.int64]]] = defaultdict(dict)
        for word in words:
            ids = encoder.token_ids(word)
            by_length[len(ids)][word] = ids
        found: dict[str, Vector] = {}
        for batch in by_length.values():
            pooled = encoder.batch_states(np.array(list(batch.values()))).mean(axis=1)
            found.update(zip(batch, pooled / np.linalg.norm(pooled, axis=1, keepdims=True), strict=True))
        return found

"""Finding what was said of a matter in other words: the embedder proposes sentences, and the judge reads them."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

import numpy as np

from heartsay.errors import ModelError
from heartsay.memory import lexical
from heartsay.memory.judge import Judge
from heartsay.memory.lexicon import COMPANIONS, states_something
from heartsay.memory.types import Embedder, Vector

logger = logging.getLogger(__name__)

# Above the first chance a sentence is taken for part of the matter. All is read back before it goes, so from the
# second it is offered too, as a doubtful sentence is better shown than silently kept.
SURE_FROM, DOUBTFUL_FROM = 0.6, 0.15
MOST_DOUBTFUL = 3
# Someone who points at one memory may well have told no more of it.
RELATED_FROM = 0.4
# The judge takes about 45 ms a sentence. It reads this many that are near the topic, and this many more that are near
# the best few of those, since a matter's sentences are often nearer to each other than to its name.
NEAR_TOPIC, NEAR_BEST, BEST = 20, 8, 2
# A turn's other sentences blur what one is about, so this many of the nearest turns are taken apart.
TAKEN_APART = 48
MOST_SENTENCES = 200

_OWNER = re.compile(r"\w+['’]s\b")


class Found(NamedTuple):
    """Sentences and facts, as they are stored."""

    sure: frozenset[str] = frozenset()
    doubtful: frozenset[str] = frozenset()


class Meanings:
    """Searches one user's words. `vectors` gives each of their turns and facts by its text, when first needed."""

    def __init__(self, embedder: Embedder, judge: Judge, vectors: Callable[[], Mapping[str, Vector]]) -> None:
        self._embedder, self._judge, self._vectors = embedder, judge, vectors

    def on_topic(self, topic: str, request: str, is_named: Callable[[str], bool], loose: Sequence[str]) -> Found:
        """What tells of a topic. What `is_named` is found already, and serves only to lead to more.

        `loose` are the clauses that would be left of the sentences that name it.
        """
        near = self._nearest([topic])
        named = [*islice(filter(is_named, near), BEST)]
        texts = [*named, *islice((text for text in near if not is_named(text)), NEAR_TOPIC)]
        further = (text for text in self._nearest(texts[:BEST]) if text not in texts and not is_named(text))
        texts += [*islice(further, NEAR_BEST), *loose[:NEAR_BEST]]

        def chances(texts: Sequence[str]) -> list[float]:
            judged = self._judge.about(topic, texts, request)
            return [_bounded(topic, *each) for each in zip(texts, judged, strict=True)]

        return _judged(chances, list(dict.fromkeys(texts)), DOUBTFUL_FROM)

    def related_to(self, sentence: str) -> Found:
        """The statements and facts on the same matter as a sentence."""
        near = self._nearest([sentence]) if states_something(sentence) else []
        stating = (text for text in near if text != sentence and not lexical.is_question(text))
        return _judged(partial(self._judge.same_matter, sentence), [*islice(stating, NEAR_BEST)], RELATED_FROM)

    @cached_property
    def _known(self) -> tuple[list[str], Vector]:
        vectors = self._vectors()
        return list(vectors), np.array(list(vectors.values()), np.float32).reshape(-1, self._embedder.dimension)

    def _nearest(self, queries: Sequence[str]) -> list[str]:
        """Sentences and facts that have a keyword, nearest first."""
        texts, vectors = self._known
        probe = self._embedder.embed(queries).sum(axis=0)
        cosines = vectors @ probe
        found: dict[str, float] = {}
        unread: list[str] = []
        for rank, at in enumerate(np.argsort(-cosines)[:MOST_SENTENCES].tolist()):
            if len(sentences := lexical.sentences(texts[at])) == 1:
                found[sentences[0]] = float(cosines[at])
            elif rank < TAKEN_APART:
                unread += sentences
        if unread := list(dict.fromkeys(unread))[:MOST_SENTENCES]:
            found.update(zip(unread, (self._embedder.embed(unread) @ probe).tolist(), strict=True))
        return sorted(filter(lexical.keywords, found), key=lambda text: -found[text])


def _bounded(topic: str, text: str, chance: float) -> float:
    """The models tell people and names apart poorly, so a name raises a doubt, and so does the lack of one."""
    said, owners = lexical.keywords(text).keys(), " ".join(_OWNER.findall(topic))
    # "My Siemens interview" may later be "the Siemens thing". "Ana's divorce" is not all that is said of Ana.
    if said & lexical.names(_OWNER.sub("", f"a {topic}")):
        chance = max(chance, DOUBTFUL_FROM)
    whose = (lexical.keywords(owners).keys() & COMPANIONS) | lexical.names(f"a {owners}")
    return chance if whose <= said else min(chance, SURE_FROM)


def _judged(judge: Callable[[Sequence[str]], Sequence[float]], texts: Sequence[str], least: float) -> Found:
    try:
        chances = dict(zip(texts, judge(texts), strict=True))
    except ModelError as error:  # a missing model must not stand in the way of forgetting
        logger.warning("%s Until then, forgetting finds only the words that are named.", error)
        return Found()
    doubtful = [text for text in texts if least <= chances[text] <= SURE_FROM]
    sure = frozenset(text for text in texts if chances[text] > SURE_FROM)
    return Found(sure, frozenset(nlargest(MOST_DOUBTFUL, doubtful, key=chances.__getitem__)))

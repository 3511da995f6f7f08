"""Finding what was said of a matter in other words, with the sentence encoder and the entailment model."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property
from heapq import nlargest

import numpy as np

from heartsay.errors import ModelError
from heartsay.memory import lexical
from heartsay.memory.dates import without_dates
from heartsay.memory.evidence import FactChecks
from heartsay.memory.kinship import Kinship
from heartsay.memory.lexicon import COMMON, COMPANIONS, FRAME
from heartsay.memory.mentions import telling_words
from heartsay.memory.names import folded
from heartsay.memory.relevance import states_something
from heartsay.memory.types import Embedder, Vector

# Cosines of all-MiniLM-L6-v2, chosen on the first life of tests/e2e/forgetting.toml.
# A topic against a sentence: if nothing holds the topic's own words, and if something does.
ON_TOPIC = 0.36
ALSO_ON_TOPIC = 0.45
# "I like my job" is near "job interview" by the one word that they share.
HALF_NAMED = 0.6
# From this cosine, one word in common will do, or for a topic one word as near as `AKIN`: "debts", "loan".
NEARBY = 0.3
AKIN = 0.58
# The entailment model knows that sertraline is a medication. Its chance that a sentence is about the topic adds this
# much to the cosine, for this many of the nearest. Each takes about 25 ms.
ENTAILED = 0.2
MOST_ENTAILED = 8
# Two sentences are nearer than a topic and a sentence, by their shape alone.
SAME_MATTER = 0.53
# Dates and other sentences blur what a turn is about, so this many of the nearest are read again without them.
CLOSELY_READ = 32
# Each new sentence takes a few milliseconds, and a read-back waits for them all.
MOST_SENTENCES = 200


def particulars(text: str) -> frozenset[int]:
    """The keywords that tell a text's matter from others."""
    terms = frozenset(lexical.keywords(without_dates(text))) - FRAME
    return terms - COMMON or terms


class Meanings:
    """Searches one user's words. `vectors` gives each of their turns and facts by its text, when first needed."""

    def __init__(
        self, embedder: Embedder, kinship: Kinship, checks: FactChecks, vectors: Callable[[], Mapping[str, Vector]]
    ) -> None:
        self._embedder, self._kinship, self._checks, self._vectors = embedder, kinship, checks, vectors

    def on_topic(self, topic: str, names: Collection[str], *, named_elsewhere: bool) -> set[str]:
        """The sentences and facts about a topic. If it is someone's, as in "my sister's wedding", they name them."""
        words = telling_words(topic)
        people = " ".join(word for word in words if word[0].isupper() or folded(word) in names)
        whom = (lexical.keywords(topic).keys() & COMPANIONS) | lexical.keywords(people).keys()
        # One name is near any other, and would bring all that is said of the person.
        matter = " ".join(word for word in words if whom.isdisjoint(lexical.keywords(word)))
        if not (terms := lexical.keywords(matter).keys()):
            return set()

        def fits(text: str, cosine: float) -> bool:
            said = lexical.keywords(text).keys()
            if not whom <= said:
                return False
            if not said.isdisjoint(terms) and not terms <= said:
                return cosine >= HALF_NAMED
            if named_elsewhere:
                return cosine >= ALSO_ON_TOPIC
            return cosine >= ON_TOPIC or self._kinship.between(matter, text) >= AKIN

        nearby = self._nearby(matter, NEARBY - ENTAILED / 2)
        with suppress(ModelError):  # a missing model must not stand in the way of forgetting
            for text in nlargest(MOST_ENTAILED, nearby, key=nearby.__getitem__):
                nearby[text] += ENTAILED * self._checks.infer(text, f"This is about {topic}.").entailment
        return {text for text, closeness in nearby.items() if closeness >= NEARBY and fits(text, closeness)}

    def related_to(self, sentence: str) -> set[str]:
        """The statements and facts on the same matter as a sentence."""
        terms = particulars(sentence) - COMMON - COMPANIONS
        nearby = self._nearby(sentence) if states_something(sentence) else {}
        return {
            text
            for text, cosine in nearby.items()
            if not lexical.is_question(text) and (cosine >= SAME_MATTER or terms & particulars(text))
        }

    @cached_property
    def _known(self) -> tuple[list[str], Vector]:
        vectors = self._vectors()
        return list(vectors), np.array(list(vectors.values()), np.float32).reshape(-1, self._embedder.dimension)

    def _nearby(self, query: str, least: float = NEARBY) -> dict[str, float]:
        """Each sentence and fact with its cosine, if that is at least this."""
        texts, vectors = self._known
        probe = self._embedder.embed([_undated(query)])[0]
        cosines = vectors @ probe
        found: dict[str, float] = {}
        unread: list[str] = []
        for rank, at in enumerate(np.argsort(-cosines).tolist()):
            if rank >= CLOSELY_READ and cosines[at] < NEARBY:
                break
            sentences = lexical.sentences(texts[at])
            if len(sentences) == 1:
                found[sentences[0]] = float(cosines[at])
            if len(sentences) > 1 or (rank < CLOSELY_READ and _undated(texts[at]) != texts[at]):
                unread += sentences
        if unread := list(dict.fromkeys(unread))[:MOST_SENTENCES]:
            found.update(zip(unread, (self._embedder.embed([*map(_undated, unread)]) @ probe).tolist(), strict=True))
        return {text: cosine for text, cosine in found.items() if cosine >= least and lexical.keywords(text)}


def _undated(text: str) -> str:
    return " ".join(without_dates(text).split())

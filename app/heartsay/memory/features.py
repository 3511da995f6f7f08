"""What the pretrained models say of a text or a pair, as the rows that the judge's heads read."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import median

import numpy as np
from scipy.special import expit, logit

from heartsay.memory import lexical
from heartsay.memory.forget_parsing import forget_request
from heartsay.memory.judge import Candidate
from heartsay.memory.lexicon import COMMON, COMPANIONS, FRAME, particulars, subject_terms
from heartsay.memory.query import Query
from heartsay.memory.ranking import WEIGHTS
from heartsay.memory.types import Vector
from heartsay.text import Inference, Reranker, TextEncoder

Row = dict[str, float]

# A model's own chances are overconfident past these.
LEAST_CHANCE, TINY = 1e-4, 1e-9
# In log-odds. What a text is like alone must not outweigh what it says.
SUREST_PRIOR = 4.0
# One matter is told in about this many.
MATTER_SENTENCES = 2
# The reranker gives nothing lower.
LEAST_LOGIT = -12.0
# Past this count, more keywords say no more.
MANY_WORDS = 3
# A shortlist of fewer memories shows no crowd, and is given the cosine of an unrelated memory.
CROWD, FAR = 6, 0.2
# The scales of the columns beside a request's unit vectors. A larger one is held back less in training.
HINT_SCALE, NEIGHBOUR_SCALE, PATTERN_SCALE = 0.05, 0.5, 0.5

_WORD = re.compile(r"\S+")


class Features:
    """`encoder` is all-MiniLM-L6-v2. `load_matcher` gives all-mpnet-base-v2, when that is first needed."""

    def __init__(
        self,
        encoder: TextEncoder,
        load_matcher: Callable[[], TextEncoder],
        reranker: Reranker,
        infer: Callable[[str, str], Inference],
    ) -> None:
        self.encoder, self._load_matcher, self.reranker, self._infer = encoder, load_matcher, reranker, infer

    @cached_property
    def matcher(self) -> TextEncoder:
        """Ten times as slow as the encoder, and better at matters told in other words."""
        return self._load_matcher()

    def drop_caches(self) -> None:
        """Let go of the texts lately read by the matcher and the reranker."""
        self.reranker.logit.cache_clear()
        if "matcher" in vars(self):
            self.matcher.token_states.cache_clear()

    def request(self, text: str, hint: float = 0.5) -> Vector:
        """A whole request, and last the text model's opinion of it."""
        vectors = [each.embed([text])[0] for each in (self.matcher, self.encoder)]
        return np.concatenate([*vectors, [HINT_SCALE * _log_odds(hint)]], dtype=np.float32)

    def request_words(self, text: str) -> tuple[list[tuple[int, int]], Vector]:
        """Where each word lies, and a row for it: its states, its neighbours', and whether the patterns take it."""
        (spans, ours), (_, theirs) = (_word_states(each, text) for each in (self.matcher, self.encoder))
        spans = spans[: len(theirs)]
        own = np.hstack([ours[: len(spans)], theirs[: len(spans)]])
        beside = NEIGHBOUR_SCALE * np.pad(own, ((1, 1), (0, 0)))
        topic = forget_request(text) or ""
        start = lexical.plain(text).find(topic) if topic else -1
        taken = [[start <= at < start + len(topic), at < start, True] for at, _ in spans]
        pattern = PATTERN_SCALE * (start >= 0) * np.array(taken, np.float32).reshape(-1, 3)
        return spans, np.hstack([own, beside[:-2], beside[2:], pattern], dtype=np.float32)

    def likeness(self, one: str, other: str) -> Row:
        """How much of one text the other has, in meaning and in words."""
        terms = particulars(one)
        return {
            **_closeness(self.matcher, one, other),
            "keywords": len(terms & particulars(other)) / max(len(terms), 1),
            "name": float(not (lexical.names(f"a {one}") - COMMON).isdisjoint(lexical.keywords(other))),
        }

    def aboutness(self, topic: str, text: str, request: str) -> Row:
        """`likeness`, and what the entailment model makes of it: it knows that sertraline is a medication.

        The rest of a request often says more than its topic.
        """
        inferred = self._infer(text, f"This is about {topic}.")
        return {
            **self.likeness(topic, text),
            "entailed": _log_odds(inferred.entailment),
            "consistent": -_log_odds(inferred.contradiction),
            "request": float(np.dot(*self.matcher.embed([request, text]))),
        }

    def company(self, texts: Sequence[str], log_odds: Vector, private: Vector) -> list[Row]:
        """Each sentence's own log-odds, with how it stands to the rest. `private` is the head of that name."""
        chances, vectors = expit(log_odds), self.matcher.embed(texts)
        vouched = (vectors @ vectors.T * (1 - np.eye(len(texts))) * chances).max(axis=1)
        # Where even the best is unlikely, being the best counts for nothing.
        behind = np.maximum(log_odds.max(), 0) - log_odds
        # The only secret is likely to be the one meant. One of many is not.
        secrets = expit([_prior(self.matcher, private, text) for text in texts])
        shares = secrets / max(secrets.sum(), MATTER_SENTENCES)
        return [
            {"own": float(own), "vouched": float(near), "lead": -float(gap), "share": float(share)}
            for own, near, gap, share in zip(log_odds, vouched, behind, shares, strict=True)
        ]

    def alone(self, text: str, head: Vector) -> float:
        """The log-odds that a head gives a text's vector."""
        return _prior(self.encoder, head, text)

    def closely(self, text: str, head: Vector) -> float:
        """As `alone`, with the slower model."""
        return _prior(self.matcher, head, text)

    def relevance(self, query: Query, candidates: Sequence[Candidate], lasting: Vector) -> list[Row]:
        """The quick reading, which each memory on the shortlist gets. `lasting` is the head of that name."""
        if not query.speakers:
            # A remark near many memories is near each by chance. A question may well be about a frequent subject.
            usual = median(each.signals["dense"] for each in candidates) if len(candidates) >= CROWD else FAR
            crowd = {} if query.recalls else {"crowd": usual}
            return [self._of_the_user(query, each, lasting) | crowd for each in candidates]
        logits = [self.reranker.logit(query.text, _whole(each)) for each in candidates]
        best = dict.fromkeys((0.0, 1.0), LEAST_LOGIT)
        for each, own in zip(candidates, logits, strict=True):
            best[each.signals["speaker"]] = max(best[each.signals["speaker"]], own)
        # If someone else's words answer it better, the question may have the wrong person.
        shared = {"other_leads": max(best[0] - best[1], 0), "best": max(best.values())}
        return [
            {"reranker": own, **shared, **{name: each.signals.get(name, 0.0) for name in (*WEIGHTS, "rival")}}
            for each, own in zip(candidates, logits, strict=True)
        ]

    def close_relevance(self, query: Query, candidate: Candidate) -> Row:
        """The slow reading, for a memory that the quick one leaves in doubt."""
        row = _closeness(self.matcher, query.gist, _whole(candidate))
        if not query.recalls:
            return row
        # It was not trained on questions, but finds that "My dog is Pip" contradicts "What is my cat called?".
        inferred = self._infer(_whole(candidate), query.gist)
        return row | {name: float(np.log(chance + TINY)) for name, chance in inferred._asdict().items()}

    def _of_the_user(self, query: Query, candidate: Candidate, lasting: Vector) -> Row:
        whole = _whole(candidate)
        asked, held = subject_terms(query.topic), lexical.keywords(whole).keys()
        names = lexical.names(f"a {query.topic}") - COMMON if query.person else lexical.names(query.topic)
        roles = asked & COMPANIONS
        return {
            "reranker": self.reranker.logit(query.gist, whole),
            "cosine": candidate.signals["dense"],
            "covered": len(asked & held) / len(asked) if asked else 1.0,
            "missing": min(len(asked - held), MANY_WORDS),
            "all_covered": asked <= held,
            "no_subject": not asked,
            "shared": min(len(asked & held - COMMON), MANY_WORDS),
            "frame_shared": bool(lexical.keywords(query.topic).keys() & held & FRAME),
            "name_shared": bool(asked & held & (names | lexical.names(f"a {whole}")) - COMMON),
            "name_missing": not names <= held,
            "role_shared": bool(roles & held),
            "role_missing": not roles <= held,
            "of_another": bool(held & COMPANIONS) and not (roles or query.person),
            "asks": query.asks,
            "lasting": self.alone(whole, lasting),
            **{f"quick_{name}": value for name, value in _closeness(self.encoder, query.gist, whole).items()},
        }


def _prior(encoder: TextEncoder, head: Vector, text: str) -> float:
    """What a head makes of a text alone."""
    return float(np.clip(encoder.embed([text])[0] @ head[:-1] + head[-1], -SUREST_PRIOR, SUREST_PRIOR))


def _whole(candidate: Candidate) -> str:
    said = f"{candidate.speaker}: {candidate.text}" if candidate.speaker else candidate.text
    return f"{candidate.context} {said}".strip()


def _closeness(encoder: TextEncoder, one: str, other: str) -> Row:
    """The cosine of two texts, and of each keyword of the first with the nearest word of the other."""
    (spans, ours), (_, theirs) = _word_states(encoder, one), _word_states(encoder, other)
    telling = [bool(subject_terms(one[start:end])) for start, end in spans]
    ours = ours[telling] if any(telling) else ours
    nearest = (ours @ theirs.T).max(axis=1) if len(ours) and len(theirs) else np.zeros(1)
    first, second = encoder.embed([one, other])
    return {
        "whole": float(first @ second),
        "mean_word": float(nearest.mean()),
        "best_word": float(nearest.max()),
        "worst_word": float(nearest.min()),
    }


def _word_states(encoder: TextEncoder, text: str) -> tuple[list[tuple[int, int]], Vector]:
    """The place of each word that the encoder has read, and the unit vector of its pieces."""
    states = encoder.token_states(text)[1:-1]
    starts = np.array([start for start, _ in encoder.tokenizer.encode(text).offsets[1:-1]])
    spans = [word.span() for word in _WORD.finditer(text)]
    pieces = {(start, end): (start <= starts) & (starts < end) for start, end in spans}
    read = [span for span in spans if pieces[span].any()]
    rows = np.array([states[pieces[span]].sum(axis=0) for span in read], np.float32).reshape(-1, encoder.dimension)
    return read, rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _log_odds(chance: float) -> float:
    return float(logit(min(max(chance, LEAST_CHANCE), 1 - LEAST_CHANCE)))

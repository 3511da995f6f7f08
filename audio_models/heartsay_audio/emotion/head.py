"""The head's arithmetic, in batches, shared by training and by a live turn.

`Projection` scores a turn twice: as it sounds to a stranger, and along the directions in which one person's
voice moves with their feelings. `Judge` weighs both against the speaker's earlier turns. Subtracting their
mean would assume a mix of moods, so it also sees how varied those turns were and how they sounded.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heartsay_audio.emotion.features import Floats

FAMILIES = ("neutral", "joy", "sadness", "anger", "fear", "surprise", "disgust")
VIEWS = 2 * len(FAMILIES)
"""Numbers that a turn is reduced to: a score for each family, absolute and then relative."""
OPINIONS, CIRCUMSTANCES, DOUBTS = 6, 7, 3
"""How many of each `gather_evidence` and `gather_doubts` give."""

HISTORY_TURNS = 48
"""Enough for a steady mean, and few enough to follow a new microphone or a cold."""
MIN_VOICED_SECONDS = 0.2
"""With less voice than one syllable there is nothing to read, or to learn from."""

# Longer speech, and pauses quieter than this, make a reading no better.
_AMPLE_SECONDS = 2.0
_AMPLE_CLARITY_DB = 35.0
# Standard deviations. A tracker's slip must not outvote the other features.
_OUTLIER = 6.0
# Training never sees audio stranger than this, so beyond it the judge would be guessing.
_MAX_NOVELTY = 1.0
# In view units: about what one mood varies by. It keeps a steady voice's wobble from being magnified.
_MIN_SPREAD = 0.2


@dataclass(frozen=True)
class Projection:
    centre: Floats
    scale: Floats
    emphasis: Floats
    """The weight of each standardised feature."""
    weights: Floats
    bias: Floats
    familiar: Floats
    """Orthonormal directions that span most of the training speech."""
    usual_residual: Floats

    def standardise(self, vectors: Floats) -> Floats:
        standard: Floats = np.clip((vectors - self.centre) / self.scale, -_OUTLIER, _OUTLIER)
        return standard * self.emphasis

    def views(self, standard: Floats) -> Floats:
        return standard @ self.weights + self.bias

    def novelty(self, standard: Floats) -> Floats:
        """The log of how much more of a turn lies outside the familiar directions than is usual."""
        residual = np.square(standard).sum(axis=1) - np.square(standard @ self.familiar).sum(axis=1)
        return np.asarray(np.log(np.maximum(residual, 1e-3) / self.usual_residual), dtype=np.float32)


@dataclass(frozen=True)
class Evidence:
    """What the judge knows of each turn."""

    opinions: Floats
    """`OPINIONS` ways to score the families."""
    circumstances: Floats
    """What decides which opinions to believe. None of it says which family, or which speaker."""


@dataclass(frozen=True)
class Judge:
    hidden: Floats
    hidden_bias: Floats
    belief: Floats
    belief_bias: Floats
    blend: Floats
    """How each opinion's score for one family bears on the others."""
    prior: Floats
    caution: Floats
    """How much each doubt flattens the scores. Never negative."""

    def scores(self, evidence: Evidence, doubts: Floats) -> Floats:
        belief = np.tanh(evidence.circumstances @ self.hidden + self.hidden_bias) @ self.belief + self.belief_bias
        # One number for each opinion, which may be ignored but not inverted; then a lean towards neutral.
        believed = np.logaddexp(0, belief[:, :OPINIONS, None]) * evidence.opinions
        logits = believed.reshape(len(believed), -1) @ self.blend + self.prior
        logits[:, 0] += belief[:, OPINIONS]
        logits *= np.exp(-doubts @ self.caution)[:, None]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True), dtype=np.float32)


def gather_evidence(views: Floats, novelty: Floats, history: Floats, heard: NDArray[np.bool_]) -> Evidence:
    """Compare each turn with its `history` (turns, earlier turns, `VIEWS`), where `heard` marks real rows."""
    count = heard.sum(axis=1, keepdims=True).astype(np.float32)
    share = (heard / np.maximum(count, 1)).astype(np.float32)[:, None, :]
    mean = (share @ history)[:, 0]
    spread = np.sqrt((share @ np.square(history - mean[:, None]))[:, 0])
    # A mean can be trusted after a turn or two; a spread needs several.
    settled, seasoned = count / (count + 1), np.maximum(count - 1, 0) / (count + 3)
    absolute, relative = np.hsplit(views, 2)
    absolute_change, relative_change = np.hsplit((views - mean) * settled, 2)
    absolute_spread, relative_spread = np.hsplit(spread, 2)
    opinions = [
        absolute,
        relative,
        mean[:, : len(FAMILIES)] * settled,
        absolute_change,
        relative_change,
        relative_change / (relative_spread + _MIN_SPREAD) * seasoned,
    ]
    circumstances = [
        settled,
        seasoned,
        _size(absolute_spread) * seasoned,
        _size(relative_spread) * seasoned,
        _size(relative_change),
        _size(absolute_change),
        np.clip(novelty, -_MAX_NOVELTY, _MAX_NOVELTY)[:, None],
    ]
    return Evidence(np.stack(opinions, axis=1, dtype=np.float32), np.hstack(circumstances, dtype=np.float32))


def _size(scores: Floats) -> Floats:
    return np.asarray(np.sqrt(np.square(scores).mean(axis=1, keepdims=True)), dtype=np.float32)


def gather_doubts(seconds: Floats, clarity_db: Floats, novelty: Floats) -> Floats:
    """Say how short, how noisy and how unfamiliar each turn is, from 0 up."""
    short = np.log(_AMPLE_SECONDS / np.maximum(seconds, 0.05))
    noisy = 1 - clarity_db / _AMPLE_CLARITY_DB
    return np.stack([short, noisy, novelty], axis=1, dtype=np.float32).clip(min=0)

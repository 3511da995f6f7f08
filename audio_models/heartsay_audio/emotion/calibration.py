"""The head's last stage: how sure to be of a family, and of high or low arousal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from heartsay_audio.emotion.classifier import Doubles
from heartsay_audio.emotion.features import Floats
from heartsay_audio.emotion.projection import FAMILIES

HIGH_AROUSAL = {"neutral": False, "joy": True, "sadness": False, "anger": True, "fear": True, "surprise": True}
"""Whether each family is an excited one. Disgust is voiced both ways, and says nothing of arousal."""
DOUBTS = ("always", "few turns", "short", "noisy", "unfamiliar")
"""The columns of `gather_doubts`."""

# Longer speech, and pauses quieter than this, make a reading no better.
_AMPLE_SECONDS = 2.0
_AMPLE_CLARITY_DB = 35.0
_HIGH, _LOW = ([HIGH_AROUSAL.get(family) is high for family in FAMILIES] for high in (True, False))
# Keeps the log odds finite for a head that knows only excited families, or only quiet ones.
_LEAST_LOG_CHANCE = -50.0


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling, where the log of the temperature is linear in the doubts. Takes a row for each turn."""

    family_caution: Floats
    arousal_caution: Floats
    usual_novelty: Floats
    """The novelty up to which a turn is as familiar as any."""

    def scores(self, log_chances: Doubles, doubts: Doubles) -> Doubles:
        """Give each family's probability."""
        return soften(log_chances, doubts, self.family_caution)

    def arousal(self, log_chances: Doubles, doubts: Doubles) -> Doubles:
        """Give the probability that arousal is high."""
        return soften(by_arousal(log_chances), doubts, self.arousal_caution)[:, 1]


def gather_doubts(turns: ArrayLike, seconds: ArrayLike, clarity_db: ArrayLike, unfamiliar: ArrayLike) -> Doubles:
    """Give a row of `DOUBTS`, each from 0 up, for each turn. `turns` counts the speaker's earlier ones."""
    few = 1 / np.sqrt(np.add(turns, 1))
    short = np.log(_AMPLE_SECONDS / np.maximum(seconds, 0.05))
    noisy = 1 - np.divide(clarity_db, _AMPLE_CLARITY_DB)
    return np.column_stack([np.ones_like(few), few, short, noisy, unfamiliar]).astype(np.float64).clip(min=0)


def by_arousal(log_chances: Doubles) -> Doubles:
    """Add up the families' log probabilities into two columns: low arousal, then high."""
    sums = [np.logaddexp.reduce(log_chances[:, families], axis=1) for families in (_LOW, _HIGH)]
    return np.column_stack(sums).clip(min=_LEAST_LOG_CHANCE)


def soften(log_chances: Doubles, doubts: Doubles, caution: Floats | Doubles) -> Doubles:
    """Give probabilities, flattened as far as the doubts and the caution about each say."""
    odds = np.exp((log_chances - log_chances.max(axis=1, keepdims=True)) * np.exp(-doubts @ caution)[:, None])
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))

"""What is worth bringing up for someone in distress: what helped in a like mood, and how they want support."""

import math
from collections.abc import Sequence

from heartsay.vocabulary import FAMILIES, Scores

PAINFUL = ("sadness", "anger", "fear", "disgust")
# Distress is pain as the likelier reading.
PAINFUL_SHARE = 0.5

# Help is told in relief, so the mood that it was for shows only faintly: from this probability.
TRACE = 0.025


def hurts(emotion: Sequence[float]) -> bool:
    """Whether an emotion vector, which holds square roots of probabilities, is mostly painful."""
    return _share(emotion, PAINFUL) >= PAINFUL_SHARE


def mood_fit(mood: Sequence[float], told_in: Scores) -> float:
    """sim_emo for something that helps: against the mood that it helps with, and not the relief it was told in.

    Help told with no trace of pain suits any. This is the Bhattacharyya coefficient with the nearest mood it suits.
    """
    strongest = max(PAINFUL, key=lambda family: told_in.get(family, 0.0))
    suits = [strongest] if told_in.get(strongest, 0.0) >= TRACE else PAINFUL
    return min(math.sqrt(_share(mood, suits)), 1.0)


def _share(emotion: Sequence[float], families: Sequence[str]) -> float:
    return sum(root**2 for family, root in zip(FAMILIES, emotion, strict=True) if family in families)

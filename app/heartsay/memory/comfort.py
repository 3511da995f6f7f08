"""What is worth bringing up for someone in distress: what helped in a like mood, and how they want support."""

import math
import re
from collections.abc import Sequence

from heartsay.vocabulary import FAMILIES

PAINFUL = ("sadness", "anger", "fear", "disgust")
# Distress is pain as the likelier reading.
PAINFUL_SHARE = 0.5

_MOODS = {
    "fear": r"anxi\w+|panic\w*|nervous|nerves|worr\w+|scared|afraid|stress\w*|overwhelm\w*|on edge",
    "sadness": r"sad|sadness|low|lonely|loneliness|depress\w+|grie\w+|miserable|feel\w* down|i'm down|cheer\w*",
    "anger": r"angry|anger|furious|frustrat\w+|annoyed|irritat\w+|temper|rage|cool (?:off|down)",
}
_NAMING = {family: re.compile(rf"\b(?:{words})\b", re.IGNORECASE) for family, words in _MOODS.items()}


def hurts(emotion: Sequence[float]) -> bool:
    """Whether an emotion vector, which holds square roots of probabilities, is mostly painful."""
    return _share(emotion, PAINFUL) >= PAINFUL_SHARE


def names_a_mood(text: str) -> bool:
    """Whether a text says which mood it is about."""
    return any(naming.search(text) for naming in _NAMING.values())


def mood_fit(mood: Sequence[float], help_told: str) -> float:
    """sim_emo for something that helps: against the mood that it helps with, and not the relief it was told in.

    Help that names no mood suits any pain. This is the Bhattacharyya coefficient with the nearest mood it suits.
    """
    suits = [family for family, naming in _NAMING.items() if naming.search(help_told)]
    return min(math.sqrt(_share(mood, suits or PAINFUL)), 1.0)


def _share(emotion: Sequence[float], families: Sequence[str]) -> float:
    return sum(root**2 for family, root in zip(FAMILIES, emotion, strict=True) if family in families)

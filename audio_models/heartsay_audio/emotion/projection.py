"""The head's first stage: two linear maps from a turn's features to a score for each family."""

from dataclasses import dataclass

import numpy as np

from heartsay_audio.emotion.features import Floats

FAMILIES = ("neutral", "joy", "sadness", "anger", "fear", "surprise", "disgust")
VIEWS = 2 * len(FAMILIES)
"""Numbers that a turn is reduced to. The absolute view scores each family whoever speaks. The relative view is
the better at telling one person's turns apart, and is offset by their voice and microphone."""

# Standard deviations. A pitch tracker's slip must not outvote the other features.
_OUTLIER = 6.0


@dataclass(frozen=True)
class Projection:
    """Every method takes a row for each turn."""

    centre: Floats
    scale: Floats
    emphasis: Floats
    """The weight of each standardised feature."""
    weights: Floats
    bias: Floats
    familiar: Floats
    """Orthonormal directions that span most of the training speech."""

    def standardise(self, vectors: Floats) -> Floats:
        """Give the features as `views` and `novelty` take them."""
        standard: Floats = np.clip((vectors - self.centre) / self.scale, -_OUTLIER, _OUTLIER)
        return standard * self.emphasis

    def views(self, standard: Floats) -> Floats:
        """Give `VIEWS` numbers for each turn: the absolute view, then the relative."""
        return standard @ self.weights + self.bias

    def novelty(self, standard: Floats) -> Floats:
        """Give the log of each turn's mean square outside the familiar directions."""
        residual = np.square(standard).sum(axis=1) - np.square(standard @ self.familiar).sum(axis=1)
        return np.asarray(np.log(np.maximum(residual / len(self.centre), 1e-3)), dtype=np.float32)

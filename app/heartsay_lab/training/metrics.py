"""Predictions on held-out texts, and the figures that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Prediction:
    """What a head said about one text. It is right if it is any of the labels in `truth`."""

    text: str
    truth: tuple[str, ...]
    predicted: str
    confidence: float | None = None

    @property
    def right(self) -> bool:
        """Whether the prediction is one of the true labels."""
        return self.predicted in self.truth


def accuracy(predictions: Sequence[Prediction]) -> float:
    """The share that are right."""
    return fmean(each.right for each in predictions)


def f1_by_label(predictions: Sequence[Prediction]) -> dict[str, float]:
    """F1 for each true label. A text with two labels counts as a miss for the one that was not predicted."""
    scores = {}
    for label in sorted({label for each in predictions for label in each.truth}):
        hits = sum(each.right and each.predicted == label for each in predictions)
        claims = sum(each.predicted == label for each in predictions)
        scores[label] = 2 * hits / (claims + sum(label in each.truth for each in predictions))
    return scores


def macro_f1(predictions: Sequence[Prediction]) -> float:
    """The unweighted mean of `f1_by_label`."""
    return fmean(f1_by_label(predictions).values())


def calibration_error(predictions: Sequence[Prediction]) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, over equal-width bins."""
    gaps = [0.0] * CALIBRATION_BINS
    for each in predictions:
        if each.confidence is None:
            raise ValueError("Calibration needs a confidence with every prediction.")
        gaps[min(int(each.confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)] += each.confidence - each.right
    return sum(map(abs, gaps)) / len(predictions)

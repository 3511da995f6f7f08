"""Predictions on held-out texts, and the figures that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.stats import binned_statistic
from sklearn.metrics import f1_score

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
    labels = sorted({label for each in predictions for label in each.truth})
    true = [[label in each.truth for label in labels] for each in predictions]
    predicted = [[label == each.predicted for label in labels] for each in predictions]
    columns = zip(labels, np.transpose(true), np.transpose(predicted), strict=True)
    return {label: float(f1_score(is_true, is_predicted)) for label, is_true, is_predicted in columns}


def macro_f1(predictions: Sequence[Prediction]) -> float:
    """The unweighted mean of `f1_by_label`."""
    return fmean(f1_by_label(predictions).values())


def calibration_error(predictions: Sequence[Prediction]) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, over equal-width bins."""
    confidences = np.array([each.confidence for each in predictions if each.confidence is not None]).clip(0, 1)
    if len(confidences) < len(predictions):
        raise ValueError("Calibration needs a confidence with every prediction.")
    gaps = confidences - [each.right for each in predictions]
    by_bin = binned_statistic(confidences, gaps, "sum", np.arange(CALIBRATION_BINS + 1) / CALIBRATION_BINS).statistic
    return float(np.abs(by_bin).sum() / len(predictions))

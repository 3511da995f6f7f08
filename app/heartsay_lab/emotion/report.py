"""What `eval emotion` finds: figures beside their targets, and the readings behind its matrices and plots."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from heartsay_lab.training import Prediction

DIGITS = 4
# The same bins as the calibration error, so that the plot shows what the figure sums up.
BINS = 10
MAX_CALIBRATION_ERROR = 0.08


@dataclass(frozen=True)
class Figure:
    """One measured number, from `count` clips or texts. One without bounds is only for information."""

    measure: str
    value: float
    count: int
    at_least: float | None = None
    at_most: float | None = None
    below: float | None = None

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.value >= self.at_least
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.below is None else self.value < self.below

    @property
    def target(self) -> str:
        bounds = (("≥", self.at_least), ("≤", self.at_most), ("<", self.below))
        return next((f"{sign} {bound:.3f}" for sign, bound in bounds if bound is not None), "")

    def to_json(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        shown = {name: round(value, DIGITS) if isinstance(value, float) else value for name, value in given.items()}
        return {**shown, "met": self.met}


@dataclass(frozen=True)
class Readings:
    """One classifier's predictions on one set."""

    name: str
    labels: Sequence[str]
    predictions: Sequence[Prediction]

    def confusion(self) -> list[list[int]]:
        """Counts, a row for each true label. A text with several counts once: under the one found, or its first."""
        pairs = Counter((each.predicted if each.right else each.truth[0], each.predicted) for each in self.predictions)
        return [[pairs[truth, predicted] for predicted in self.labels] for truth in self.labels]

    def reliability(self) -> list[tuple[float, float, int]]:
        """The mean confidence, accuracy and size of each bin that is not empty."""
        bins: dict[int, list[tuple[float, bool]]] = {}
        for each in self.predictions:
            if each.confidence is not None:
                bins.setdefault(min(int(each.confidence * BINS), BINS - 1), []).append((each.confidence, each.right))
        return [
            (fmean(sure for sure, _ in rows), fmean(right for _, right in rows), len(rows))
            for _, rows in sorted(bins.items())
        ]

    def to_json(self) -> dict[str, Any]:
        return {"confusion": self.name, "labels": list(self.labels), "counts": self.confusion()}


@dataclass
class Section:
    """What one corpus gives."""

    name: str
    figures: list[Figure] = field(default_factory=list)
    readings: list[Readings] = field(default_factory=list)

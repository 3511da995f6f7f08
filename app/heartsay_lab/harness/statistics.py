"""Seeded bootstrap intervals, and agreement between raters."""

import hashlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

# Enough that the ends of a 95% interval move by less than the last digit shown.
RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, from `n` observations."""

    value: float
    low: float
    high: float
    n: int

    def to_json(self) -> dict[str, Any]:
        """The four fields, rounded to four places."""
        return {name: round(number, 4) for name, number in asdict(self).items()}

    def text(self, form: str = ".2f") -> str:
        """As in "0.50 (0.40 to 0.60)", with each number in the format `form`."""
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


def derived_seed(seed: int, *names: object) -> int:
    """A seed for one item, so that its result does not depend on what ran before it."""
    return int.from_bytes(hashlib.sha256(repr((seed, *names)).encode()).digest()[:4]) >> 1


def bootstrap(rows: Sequence[Sequence[float]], statistic: Callable[..., Any], seed: int = 0) -> Estimate | None:
    """A statistic with a percentile interval from resampling whole rows, or None if there are no rows.

    `statistic` takes one array for each column, and the `axis` to reduce, as `numpy.mean` does for one column.
    """
    from scipy import stats

    if not rows:
        return None
    columns = np.asarray(rows, dtype=np.float64).T
    low = high = value = float(statistic(*columns, axis=-1))
    if len(rows) > 1:  # SciPy refuses one row, of which every resample is the same
        found = stats.bootstrap(columns, statistic, paired=True, n_resamples=RESAMPLES, method="percentile", rng=seed)
        low, high = map(float, found.confidence_interval)
    return Estimate(value, low, high, len(rows))


def mean(values: Sequence[float], seed: int = 0) -> Estimate | None:
    """The mean of independent values, or None if there are none."""
    return bootstrap([[value] for value in values], np.mean, seed)


def paired_difference(first: Sequence[float], second: Sequence[float], seed: int = 0) -> Estimate | None:
    """The mean of `first` less `second`, where each position is one item measured twice."""
    return mean([one - other for one, other in zip(first, second, strict=True)], seed)


def rate(groups: Sequence[Sequence[float]], seed: int = 0) -> Estimate | None:
    """The mean of all values, resampling whole groups: the turns of one conversation are not independent."""
    rows = [(sum(group), len(group)) for group in groups if group]
    found = bootstrap(rows, lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis), seed)
    return found and replace(found, n=sum(count for _, count in rows))


def kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """Cohen's κ between two raters' labels. None where it is undefined, as it is with fewer than two labels in use."""
    from sklearn.metrics import cohen_kappa_score

    return float(cohen_kappa_score(list(first), list(second))) if len({*first, *second}) > 1 else None

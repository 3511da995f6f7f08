"""Seeded bootstrap intervals, and agreement between raters."""

import hashlib
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Enough that the ends of a 95% interval move by less than the last digit shown.
RESAMPLES = 2000
LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, from `n` observations."""

    value: float
    low: float
    high: float
    n: int

    def to_json(self) -> dict[str, Any]:
        return {name: round(number, 4) for name, number in asdict(self).items()}

    def text(self, form: str = ".2f") -> str:
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


def derived_seed(seed: int, *names: object) -> int:
    """A seed for one item, so that its result does not depend on what ran before it."""
    return int.from_bytes(hashlib.sha256(repr((seed, *names)).encode()).digest()[:4]) >> 1


def resampled(rows: ArrayLike, statistic: Callable[[NDArray[np.float64]], float], seed: int = 0) -> Estimate | None:
    """A statistic of some rows, with a percentile interval from resampling the rows. None without any."""
    data = np.asarray(rows, dtype=np.float64)
    if not len(data):
        return None
    random = np.random.default_rng(seed)
    values = [statistic(data[random.integers(len(data), size=len(data))]) for _ in range(RESAMPLES)]
    low, high = np.quantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Estimate(float(statistic(data)), float(low), float(high), len(data))


def mean(values: Sequence[float], seed: int = 0) -> Estimate | None:
    return resampled(values, lambda sample: float(sample.mean()), seed)


def paired_difference(first: Sequence[float], second: Sequence[float], seed: int = 0) -> Estimate | None:
    """The mean of `first` less `second`, where each position is one item measured twice."""
    return mean([one - other for one, other in zip(first, second, strict=True)], seed)


def rate(groups: Sequence[Sequence[float]], seed: int = 0) -> Estimate | None:
    """The mean of all values, resampling whole groups: the turns of one conversation are not independent."""
    rows = [(sum(group), len(group)) for group in groups if group]
    found = resampled(rows, lambda sample: float(sample[:, 0].sum() / sample[:, 1].sum()), seed)
    return found and Estimate(found.value, found.low, found.high, sum(count for _, count in rows))


def kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """Cohen's κ. None when there are no labels, or when chance alone makes the raters agree on all."""
    if not first:
        return None
    observed = sum(one == other for one, other in zip(first, second, strict=True)) / len(first)
    ones, others = Counter(first), Counter(second)
    chance = sum(ones[label] * others[label] for label in ones) / len(first) ** 2
    return None if chance == 1 else (observed - chance) / (1 - chance)

"""Fitting the projection: two ridge regressions from the features to the families."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from heartsay_audio import prosody
from heartsay_audio.emotion.features import POOLS, Floats
from heartsay_audio.emotion.projection import FAMILIES, Projection
from heartsay_audio.training.groups import Mask, Rows, assign_folds, group_rows
from heartsay_audio.training.takes import Take

_FOLDS = 3
# The weight of each of `POOLS`, then of prosody. A phrase's ending is the noisiest, and forty numbers would drown
# among fifteen hundred.
_EMPHASIS = (1.0, 1.0, 0.7, 1.5)
# For the absolute view and then the relative: how much an error in a speaker's mean counts beside the errors
# about that mean, and the penalty for each take. A weak penalty fits the studio, and does not carry over.
_VIEWS = ((1.0, 2.0), (0.0, 0.7))
# Ordinary speech has its own microphones and sentences. At full weight the cheapest fit is to recognise those,
# and then to call anything like them neutral however it is said.
_ORDINARY_WEIGHT = 0.7
# Of a feature's spread over everybody. Its spread within speakers is nothing if each has one clip.
_LEAST_SPREAD = 0.1
_FAMILIAR_DIRECTIONS = 64
_POWER_STEPS = 3


class Regression:
    """Sums over the takes, kept by corpus and by fold of speakers, so that leaving either out is cheap."""

    def __init__(self, takes: Sequence[Take], seed: int) -> None:
        folds = assign_folds((take.clip for take in takes), _FOLDS)
        self.folds = np.array([folds[take.clip] for take in takes])
        self.corpora = np.array([take.clip.corpus for take in takes])
        self.families = np.array([FAMILIES.index(take.clip.family) for take in takes])
        self._seed = seed
        groups = group_rows((t.clip.corpus, t.clip.speaker, t.condition, folds[t.clip]) for t in takes)
        weights = _weights(self.families, np.array([take.clip.ordinary for take in takes]))
        vectors = np.stack([take.features.vector for take in takes])
        within = np.concatenate([vectors[rows] - vectors[rows].mean(axis=0) for rows in groups])
        self._blank = _standardiser(vectors, within.std(axis=0))
        self.standard = self._blank.standardise(vectors)

        # The targets are extra columns, so one product holds both sides of the normal equations.
        table = np.hstack([self.standard, np.eye(len(FAMILIES), dtype=np.float32)[self.families]])
        self._firsts = np.array([rows[0] for rows in groups])
        self._sizes = np.array([weights[rows].sum() for rows in groups])
        self._means = np.stack([np.average(table[rows], axis=0, weights=weights[rows]) for rows in groups])
        for rows, mean in zip(groups, self._means, strict=True):
            table[rows] -= mean
        table *= np.sqrt(weights)[:, None]
        cells = ((rows[0], table[rows]) for rows in group_rows(zip(self.corpora, self.folds, strict=True)))
        self._within = [(first, cell.T @ cell) for first, cell in cells]

    def fit(self, keep: Mask) -> Projection:
        """Fit on the takes that `keep` marks, which must be whole folds of whole corpora."""
        width = self.standard.shape[1]
        sizes = self._sizes * keep[self._firsts]
        mean = sizes @ self._means / sizes.sum()
        apart = (self._means - mean) * np.sqrt(sizes / sizes.sum())[:, None]
        between = apart.T @ apart
        within = sum(cell for first, cell in self._within if keep[first]) / sizes.sum()
        weights = np.hstack([_ridge(within + share * between, width, penalty) for share, penalty in _VIEWS])
        return replace(
            self._blank,
            weights=weights,
            bias=np.tile(mean[width:], len(_VIEWS)) - mean[:width] @ weights,
            familiar=_principal_directions((within + between)[:width, :width], self._seed),
        )


def _weights(families: Rows, ordinary: Mask) -> Floats:
    """Each family's labelled clips weigh the same, whatever their count. Ordinary speech comes on top."""
    counts = np.bincount(families[~ordinary], minlength=len(FAMILIES))
    counts = np.where(counts > 0, counts, counts.max())
    return np.asarray(np.where(ordinary, _ORDINARY_WEIGHT, 1) / counts[families], dtype=np.float32)


def _standardiser(vectors: Floats, within: Floats) -> Projection:
    pooled = (vectors.shape[1] - len(prosody.NAMES)) // len(POOLS)
    unfitted = np.zeros(0, dtype=np.float32)
    return Projection(
        centre=vectors.mean(axis=0),
        scale=np.maximum(within, _LEAST_SPREAD * vectors.std(axis=0)).clip(min=1e-4),
        emphasis=np.repeat(_EMPHASIS, [pooled] * len(POOLS) + [len(prosody.NAMES)]).astype(np.float32),
        weights=unfitted,
        bias=unfitted,
        familiar=unfitted,
    )


def _ridge(covariance: Floats, width: int, penalty: float) -> Floats:
    system = covariance[:width, :width] + penalty * np.eye(width, dtype=np.float32)
    factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, covariance[:width, width:], check_finite=False), dtype=np.float32)


def _principal_directions(covariance: Floats, seed: int) -> Floats:
    count = min(_FAMILIAR_DIRECTIONS, len(covariance) // 4)
    directions = np.random.default_rng(seed).standard_normal((len(covariance), count), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        directions = linalg.qr(covariance @ directions, mode="economic")[0]
    return np.ascontiguousarray(directions)

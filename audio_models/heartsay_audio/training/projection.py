"""The head's first stage: two ridge regressions, and what they make of speakers they never heard."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from heartsay_audio import prosody
from heartsay_audio.emotion.features import Floats
from heartsay_audio.emotion.head import FAMILIES, VIEWS, Projection
from heartsay_audio.training.conditions import CLEAN_WEIGHT, Condition
from heartsay_audio.training.manifest import Clip
from heartsay_audio.training.takes import Take

Rows = NDArray[np.intp]

_INNER_FOLDS = 4
# Forty prosody numbers would drown among a thousand from the encoder, and a phrase's ending is the noisier
# half of those.
_PROSODY_EMPHASIS, _ENDING_EMPHASIS = 2.0, 0.6
# Penalties for each take. The relative view has to carry over to other languages and microphones, and gains
# from the stronger one.
_ABSOLUTE_RIDGE, _RELATIVE_RIDGE = 0.02, 1.0
# Brings the views to about unit size for the judge.
_TARGET = 4.0
# Ordinary speech has its own microphones and sentences, and twice the copies. At full weight the cheapest
# fit is to recognise those, and then to call anything like them neutral however it is said.
_ORDINARY_WEIGHT = 0.3
_FAMILIAR_DIRECTIONS = 64
_POWER_STEPS = 3


@dataclass(frozen=True)
class Unheard:
    """Takes as read by projections that were fitted without their speakers."""

    rows: Rows
    views: Floats
    novelty: Floats
    foreign: bool
    """The projection had nothing from their corpus either, as it has nothing from a real user's home."""


@dataclass(frozen=True)
class _Moments:
    """Sums over takes, with the targets and a constant as extra columns. A union of takes adds them."""

    absolute: Floats
    relative: Floats


def assign_folds(clips: Iterable[Clip], folds: int) -> dict[Clip, int]:
    """Deal each corpus's speakers into folds. A clip with no known speaker is dealt on its own."""
    clips = sorted(set(clips), key=lambda clip: (clip.ordinary, clip.corpus, clip.speaker, clip.path))
    dealt: dict[Hashable, int] = {}
    return {clip: dealt.setdefault(clip.speaker or clip.path, len(dealt) % folds) for clip in clips}


def group_rows(keys: Iterable[Hashable]) -> list[Rows]:
    """Give the positions of each distinct key."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        groups[key].append(row)
    return [np.array(rows, dtype=np.intp) for rows in groups.values()]


def fit_projection(takes: Sequence[Take], seed: int) -> tuple[Projection, list[Unheard]]:
    """Fit on every take; then again without each fold and each corpus, to give the judge honest inputs."""
    vectors = np.stack([take.features.vector for take in takes])
    blank = _standardiser(vectors)
    standard = blank.standardise(vectors)
    families = np.array([FAMILIES.index(take.clip.family) for take in takes])
    folds = assign_folds((take.clip for take in takes), _INNER_FOLDS)
    fold = np.array([folds[take.clip] for take in takes])
    corpus = np.array([take.clip.corpus for take in takes])
    # Each family weighs the same, whatever its count.
    weight = np.where([take.condition is Condition.CLEAN for take in takes], CLEAN_WEIGHT, 1)
    weight *= np.where([take.clip.ordinary for take in takes], _ORDINARY_WEIGHT, 1)
    weight /= np.bincount(families, weight)[families]
    weight = (weight / weight.mean()).astype(np.float32)
    cells = group_rows(zip(corpus, fold, strict=True))
    moments = [_moments([takes[n] for n in rows], standard[rows], families[rows], weight[rows]) for rows in cells]

    def without(out: NDArray[np.bool_]) -> Projection:
        kept = [part for part, rows in zip(moments, cells, strict=True) if not out[rows[0]]]
        return _solve(blank, kept, seed)

    def unheard(out: NDArray[np.bool_], *, foreign: bool) -> Unheard:
        projection = without(out)
        rows = np.flatnonzero(out & np.isin(families, families[~out]) if foreign else out)
        return Unheard(rows, projection.views(standard[rows]), projection.novelty(standard[rows]), foreign)

    passes = [unheard(fold == n, foreign=False) for n in np.unique(fold)]
    for name in np.unique(corpus):
        if len(np.unique(families[corpus != name])) > 1:
            passes.append(unheard(corpus == name, foreign=True))
    return without(np.zeros(len(takes), dtype=bool)), passes


def _standardiser(vectors: Floats) -> Projection:
    width = vectors.shape[1]
    pooled = (width - len(prosody.NAMES)) // 2
    emphasis = np.repeat([1, _ENDING_EMPHASIS, _PROSODY_EMPHASIS], [pooled, pooled, len(prosody.NAMES)])
    return Projection(
        centre=vectors.mean(axis=0),
        scale=np.maximum(vectors.std(axis=0), np.float32(1e-4)),
        emphasis=emphasis.astype(np.float32),
        weights=np.zeros((width, VIEWS), dtype=np.float32),
        bias=np.zeros(VIEWS, dtype=np.float32),
        familiar=np.zeros((width, 0), dtype=np.float32),
        usual_residual=np.ones((), dtype=np.float32),
    )


def _moments(takes: Sequence[Take], standard: Floats, families: Rows, weight: Floats) -> _Moments:
    targets = _TARGET * (np.eye(len(FAMILIES))[families] - 1 / len(FAMILIES))
    table = np.column_stack([standard, targets, np.ones(len(takes))]).astype(np.float32)
    centred = table.copy()
    for rows in group_rows((take.clip.speaker, take.condition) for take in takes):
        centred[rows, :-1] -= np.average(table[rows, :-1], axis=0, weights=weight[rows])
    table *= np.sqrt(weight)[:, None]
    centred *= np.sqrt(weight)[:, None]
    return _Moments(table.T @ table, centred.T @ centred)


def _solve(blank: Projection, parts: Sequence[_Moments], seed: int) -> Projection:
    width = len(blank.centre)
    absolute = sum((part.absolute for part in parts[1:]), parts[0].absolute)
    relative = sum((part.relative for part in parts[1:]), parts[0].relative)
    absolute, relative = absolute / absolute[-1, -1], relative / relative[-1, -1]
    mean = absolute[-1, :-1]
    absolute_weights = _ridge(absolute[:-1, :-1] - np.outer(mean, mean), width, _ABSOLUTE_RIDGE)
    weights = np.hstack([absolute_weights, _ridge(relative[:-1, :-1], width, _RELATIVE_RIDGE)])

    second = absolute[:width, :width]
    directions = min(_FAMILIAR_DIRECTIONS, width // 4)
    familiar = np.random.default_rng(seed).standard_normal((width, directions), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        familiar = linalg.qr(second @ familiar, mode="economic")[0]
    residual = np.trace(second) - np.sum(familiar * (second @ familiar))
    return replace(
        blank,
        weights=weights,
        bias=np.tile(mean[width:], 2) - mean[:width] @ weights,
        familiar=np.ascontiguousarray(familiar),
        usual_residual=np.array(max(residual, 1e-3), dtype=np.float32),
    )


def _ridge(covariance: Floats, width: int, penalty: float) -> Floats:
    system = covariance[:width, :width] + penalty * np.eye(width, dtype=np.float32)
    solved = linalg.cho_solve(linalg.cho_factor(system, check_finite=False), covariance[:width, width:])
    return np.asarray(solved, dtype=np.float32)

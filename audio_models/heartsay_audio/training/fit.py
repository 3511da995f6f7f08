"""From takes to a head. Each stage learns from readings of speakers that the stage before it never heard."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from heartsay_audio.emotion import FAMILIES, VoiceEmotionModel
from heartsay_audio.emotion.classifier import Classifier
from heartsay_audio.emotion.features import Floats
from heartsay_audio.emotion.projection import VIEWS
from heartsay_audio.training.groups import Mask, Rows, group_sittings
from heartsay_audio.training.regression import Regression
from heartsay_audio.training.takes import Take
from heartsay_audio.training.temperature import Unheard, fit_calibration

# Added to the noise in every direction, as a share of its mean. The two views nearly agree, and how they differ
# in the training corpora does not carry over.
_SHRINKAGE = 0.22
# A new speaker's offset is expected to vary by this share of the training speakers', whose degraded copies count
# as speakers, and by a little in every direction.
_OFFSET_SHARE, _OFFSET_FLOOR = 0.55, 0.05
# And by this many times the noise in the relative view, which is not fitted to say where a stranger's voice lies.
_RELATIVE_OFFSET = 3.0
# Directions with less than this share of the largest variance are rounding error: each view's scores sum to 1.
_RANK_TOLERANCE = 1e-6


@dataclass(frozen=True)
class _CrossValidated:
    """Every take's views and novelty from the fold that left it out, and the classifier fitted on them."""

    views: Floats
    novelty: Floats
    classifier: Classifier


def fit_head(takes: Sequence[Take], encoder: str, seed: int) -> VoiceEmotionModel:
    """Train a head on takes of two or more speakers. With several labelled corpora, each is left out to calibrate."""
    regression = Regression(takes, seed)
    everything = np.ones(len(takes), dtype=bool)
    whole = _cross_validate(regression, takes, everything)
    passes = [Unheard(np.flatnonzero(everything), whole.views, whole.novelty, whole.classifier, foreign=False)]
    for corpus in sorted({take.clip.corpus for take in takes if not take.clip.ordinary}):
        keep = regression.corpora != corpus
        rows = np.flatnonzero(~keep & np.isin(regression.families, regression.families[keep]))
        if len(rows) and len(set(regression.families[keep])) > 1 and len(set(regression.folds[keep])) > 1:
            projection, classifier = regression.fit(keep), _cross_validate(regression, takes, keep).classifier
            views, novelty = projection.views(regression.standard), projection.novelty(regression.standard)
            passes.append(Unheard(rows, views, novelty, classifier, foreign=True))
    return VoiceEmotionModel(
        encoder, regression.fit(everything), whole.classifier, fit_calibration(takes, passes, seed)
    )


def _cross_validate(regression: Regression, takes: Sequence[Take], keep: Mask) -> _CrossValidated:
    views, novelty = np.zeros((len(takes), VIEWS), dtype=np.float32), np.zeros(len(takes), dtype=np.float32)
    for fold in np.unique(regression.folds[keep]):
        out = keep & (regression.folds == fold)
        projection, standard = regression.fit(keep & ~out), regression.standard[out]
        views[out], novelty[out] = projection.views(standard), projection.novelty(standard)
    sittings = group_sittings(list(compress(takes, keep)))
    return _CrossValidated(views, novelty, _fit_classifier(views[keep], regression.families[keep], sittings))


def _fit_classifier(views: Floats, families: Rows, sittings: Sequence[Rows]) -> Classifier:
    """Split the views by least squares into a mean for each family, an offset for each sitting, and noise."""
    kinds = len(FAMILIES)
    design = np.zeros((len(views), kinds + len(sittings)))
    design[np.arange(len(views)), families] = 1
    for column, rows in enumerate(sittings, start=kinds):
        design[rows, column] = 1
    # Only the offsets are drawn towards zero, which settles what they would otherwise share with the means.
    penalty = np.diag([1e-6] * kinds + [1.0] * len(sittings))
    effects = np.linalg.solve(design.T @ design + penalty, design.T @ views)
    noise, directions = np.linalg.eigh(np.cov(views - design @ effects, rowvar=False, bias=True))
    real = noise > _RANK_TOLERANCE * noise.max() + np.finfo(np.float32).eps ** 2
    usual = noise.sum() / max(real.sum(), 1)
    whitening = directions[:, real] / np.sqrt(noise[real] + _SHRINKAGE * usual)
    means, offsets = np.split(effects @ whitening, [kinds])
    voices, relative = offsets.T @ offsets / len(offsets), whitening[kinds:]
    expected = _OFFSET_SHARE * voices + _OFFSET_FLOOR * np.eye(real.sum())
    expected += _RELATIVE_OFFSET * usual * relative.T @ relative
    known = np.isin(np.arange(kinds), families)
    arrays = (whitening, means, voices, expected, known)
    return Classifier(*(np.ascontiguousarray(each, dtype=np.float32) for each in arrays))

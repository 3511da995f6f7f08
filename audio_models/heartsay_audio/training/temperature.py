"""Fitting the calibration, mostly on corpora that were left out: every real user is foreign to the training data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from heartsay_audio.emotion import FAMILIES
from heartsay_audio.emotion.calibration import DOUBTS, HIGH_AROUSAL, Calibration, by_arousal, gather_doubts, soften
from heartsay_audio.emotion.classifier import HISTORY_TURNS, Classifier, Doubles
from heartsay_audio.emotion.features import Floats
from heartsay_audio.training.groups import Rows, group_sittings
from heartsay_audio.training.takes import Take

# Turns read from each corpus that was left out, and from the unseen speakers of all corpora together.
_FOREIGN_TURNS, _FAMILIAR_TURNS = 500, 800
_FIRST_TURN_SHARE = 0.3
# The percentile of the unseen speakers' novelty up to which a turn is familiar.
_USUAL_PERCENTILE = 25
# Even where the training set shows no loss from short or noisy speech, a real turn of it deserves less trust.
_LEAST_CAUTION = {"always": -1.0, "few turns": -1.0, "short": 0.1, "noisy": 0.1, "unfamiliar": 0.0}
_MOST_CAUTION = 4.0


@dataclass(frozen=True)
class Unheard:
    """The takes at `rows`, as seen by projections fitted without their speakers. Arrays have a row for every take."""

    rows: Rows
    views: Floats
    novelty: Floats
    classifier: Classifier
    foreign: bool
    """The projection and the classifier had nothing from their corpus either."""


def fit_calibration(takes: Sequence[Take], passes: Sequence[Unheard], seed: int) -> Calibration:
    """Minimise the log loss of turns drawn from `passes`, each read after a random number of its speaker's others."""
    rng = np.random.default_rng(seed)
    turns = [turn for unheard in passes for turn in _read(takes, unheard, rng)]
    rows, counts, novelty, log_chances = (np.array(column) for column in zip(*turns, strict=True))
    usual = np.percentile(np.concatenate([each.novelty for each in passes if not each.foreign]), _USUAL_PERCENTILE)
    heard = [takes[row].features for row in rows]
    doubts = gather_doubts(counts, [f.seconds for f in heard], [f.clarity_db for f in heard], novelty - usual)
    families = [takes[row].clip.family for row in rows]
    rated = np.array([family in HIGH_AROUSAL for family in families])
    levels = [int(HIGH_AROUSAL[family]) for family in families if family in HIGH_AROUSAL]
    return Calibration(
        family_caution=_fit_caution(log_chances, doubts, [FAMILIES.index(family) for family in families]),
        arousal_caution=_fit_caution(by_arousal(log_chances[rated]), doubts[rated], levels),
        usual_novelty=np.array(usual, dtype=np.float32),
    )


def _read(
    takes: Sequence[Take], unheard: Unheard, rng: np.random.Generator
) -> Iterator[tuple[int, int, float, Doubles]]:
    """Give each drawn turn's row, its count of earlier turns, its novelty and its log chances."""
    sittings = [unheard.rows[rows] for rows in group_sittings([takes[row] for row in unheard.rows])]
    turns = [(row, sitting) for sitting in sittings for row in sitting]
    for at in rng.permutation(len(turns))[: _FOREIGN_TURNS if unheard.foreign else _FAMILIAR_TURNS]:
        row, sitting = turns[at]
        wanted = 0 if rng.random() < _FIRST_TURN_SHARE else int(HISTORY_TURNS ** np.sqrt(rng.random()))
        history = unheard.views[rng.permutation(sitting[sitting != row])[:wanted]]
        yield row, len(history), unheard.novelty[row], unheard.classifier.log_chances(unheard.views[row], history)


def _fit_caution(log_chances: Doubles, doubts: Doubles, labels: Sequence[int]) -> Floats:
    def loss(caution: Doubles) -> float:
        right = soften(log_chances, doubts, caution)[np.arange(len(labels)), labels]
        # The penalty is a standard normal prior, which keeps a handful of clips from giving certainty.
        return float(caution @ caution / 2 - np.log(right + 1e-9).sum()) / (len(labels) + 1)

    bounds = [(_LEAST_CAUTION[doubt], _MOST_CAUTION) for doubt in DOUBTS]
    return np.asarray(optimize.minimize(loss, np.full(len(DOUBTS), 0.2), bounds=bounds).x, dtype=np.float32)

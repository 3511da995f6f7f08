"""The head's second stage: which family a turn is, given the same speaker's earlier turns.

A turn's views are its family's mean, plus an offset that is the speaker's and the microphone's, plus noise.
Subtracting the speaker's mean would remove the offset, but only from someone who shows every feeling equally:
a calm voice would be heard as feeling something on most turns. So the offset is inferred under several hypotheses
about the speaker, and each counts as far as it explains the earlier turns. Everything is Gaussian, so this has a
closed form. The constants were chosen with each corpus, and each source of ordinary speech, left out in turn.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from heartsay_audio.emotion.features import Floats

Doubles = NDArray[np.float64]

HISTORY_TURNS = 48
"""Enough for a steady mean, and few enough to follow a new microphone or a cold."""

# The prior chance that a speaker shows every feeling, that they are calm with outbursts, and that they stay in each
# of `FAMILIES`. Calm lasts, and so do low spirits.
_VARIED, _OUTBURSTS = 0.465, 0.03
_STEADY = (0.36, 0.015, 0.06, 0.02, 0.015, 0.01, 0.01)
# The same, that the turns are calm and come from many voices or microphones, as at a shared terminal.
_CROWD = 0.015
# The share of turns that keep to the mood, with outbursts and when steady. The rest are any family.
_CALM_SHARE, _STEADY_SHARE = 0.6, 0.9
# How "any family" is shared out. Sadness lies nearest to neutral, and with an even share it is seldom heard.
_ANY = (1.0, 1.0, 1.6, 1.0, 1.0, 1.0, 1.0)
# How far apart a speaker's families lie, and the variance about them, against the training speakers'.
_EXPRESSIVENESS = (0.5, 0.85)
_NOISE = (0.6, 1.0)
_CROWD_NOISE = 1.25
# A recording's prior chance, and the variance that it adds to the offset in every direction: one like those of
# training, and one that is nothing like them. The second is what keeps a strange studio from reading as one mood.
_RECORDINGS = ((0.9, 0.0), (0.1, 2.0))
# One person's turns are neither independent nor Gaussian, so the log likelihood of their spread is taken at this
# weight. Their mean counts in full: at less, someone who is angry on every turn comes to be heard as calm.
_SPREAD_WEIGHT = 0.35
# The chance of a family that there were no clips of.
_IMPOSSIBLE = 1e-300


class _Hypotheses(NamedTuple):
    """Kinds of speaker. Each array has one entry for each."""

    log_prior: Doubles
    shares: Doubles
    """How often they are in each family."""
    means: Doubles
    noise: Doubles
    offsets: Doubles


class _Gaussians(NamedTuple):
    """A zero-mean Gaussian for each hypothesis."""

    precision: Doubles
    log_volume: Doubles

    @classmethod
    def of(cls, covariances: Doubles) -> "_Gaussians":
        return cls(np.asarray(np.linalg.inv(covariances), np.float64), np.linalg.slogdet(covariances).logabsdet)

    def misfit(self, rows: Doubles) -> Doubles:
        """Give minus twice the log density of each hypothesis's rows, less a constant."""
        return np.asarray(self.log_volume[:, None] + (rows @ self.precision * rows).sum(axis=-1))


@dataclass(frozen=True)
class Classifier:
    """Arrays other than `whitening` are in its coordinates, where one speaker's noise has about unit variance."""

    whitening: Floats
    means: Floats
    """A row for each of `FAMILIES`."""
    voices: Floats
    """The covariance of the training speakers' offsets."""
    offsets: Floats
    """The covariance that is expected of a new speaker's offset."""
    known: Floats
    """1 for a family that was trained on, and 0 for one that was not."""

    def log_chances(self, views: Floats, history: Floats) -> Doubles:
        """Give each family's uncalibrated log probability. `history` has a row for each earlier turn, or none."""
        kinds = self._hypotheses
        log_prior, turn = kinds.log_prior, views @ self.whitening - kinds.means
        earlier = history[-HISTORY_TURNS:] @ self.whitening
        if count := len(earlier):
            of_mean, gain, of_turn = self._after[count - 1]
            surplus = earlier.mean(axis=0) - kinds.shares[:, None] @ kinds.means
            deviations, of_spread = earlier - earlier.mean(axis=0), self._of_spread
            scatter = (of_spread.precision * (deviations.T @ deviations)).sum(axis=(1, 2))
            misfit = of_mean.misfit(surplus)[:, 0] + _SPREAD_WEIGHT * (scatter + (count - 1) * of_spread.log_volume)
            log_prior, turn = log_prior - misfit / 2, turn - surplus @ gain.transpose(0, 2, 1)
        else:
            of_turn = self._of_first_turn
        joint = np.logaddexp.reduce(log_prior[:, None] + np.log(kinds.shares + _IMPOSSIBLE) - of_turn.misfit(turn) / 2)
        joint = np.where(self.known > 0, joint, -np.inf)
        return np.asarray(joint - np.logaddexp.reduce(joint))

    @cached_property
    def _hypotheses(self) -> _Hypotheses:
        mix, only, unit = self.known * _ANY / (self.known @ _ANY), np.diag(self.known), np.eye(len(self.offsets))
        steady = _STEADY_SHARE * only + (1 - _STEADY_SHARE) * mix
        moods = [(_VARIED, mix), (_OUTBURSTS, _CALM_SHARE * only[0] + (1 - _CALM_SHARE) * mix)]
        moods += [(_STEADY[n], steady[n]) for n in np.flatnonzero(mix)]
        # A less expressive speaker's families lie nearer to neutral.
        rest = self.means[0] if self.known[0] else mix @ self.means
        manners = list(product(_EXPRESSIVENESS, _NOISE))
        rows = [
            (
                np.log(chance * usual / len(manners)),
                shares / shares.sum(),
                rest + reach * (self.means - rest),
                noise * unit,
                self.offsets + strange * unit,
            )
            for (chance, shares), (reach, noise), (usual, strange) in product(moods, manners, _RECORDINGS)
        ]
        crowd = _CROWD_NOISE * (unit + self.voices)
        rows.append((np.log(_CROWD), steady[0] / steady[0].sum(), self.means, crowd, self.offsets))
        return _Hypotheses(*(np.array(column, dtype=np.float64) for column in zip(*rows, strict=True)))

    @cached_property
    def _spread(self) -> Doubles:
        """The covariance of one speaker's turns."""
        _, shares, means, noise, _ = self._hypotheses
        apart = means - shares[:, None] @ means
        return np.asarray((apart * shares[..., None]).transpose(0, 2, 1) @ apart + noise)

    @cached_property
    def _of_spread(self) -> _Gaussians:
        return _Gaussians.of(self._spread)

    @cached_property
    def _of_first_turn(self) -> _Gaussians:
        return _Gaussians.of(self._hypotheses.offsets + self._hypotheses.noise)

    @cached_property
    def _after(self) -> list[tuple[_Gaussians, Doubles, _Gaussians]]:
        """For 1, 2, … earlier turns: how their mean varies, the share of it that is offset, and how the next varies."""
        offsets, noise, found = self._hypotheses.offsets, self._hypotheses.noise, []
        for count in range(1, HISTORY_TURNS + 1):
            of_mean = _Gaussians.of(offsets + self._spread / count)
            gain = offsets @ of_mean.precision
            found.append((of_mean, gain, _Gaussians.of(gain @ self._spread / count + noise)))
        return found

"""Pitch by YIN (de Cheveigné and Kawahara, 2002)."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from heartsay_audio import RATE

# The first dip this low is the period. A deeper one further on is a multiple of it.
_DIP = 0.1


def track_pitch(frames: NDArray[np.float32], low: float, high: float) -> NDArray[np.float64]:
    """A pitch between about `low` and `high` Hz for each row of samples, even for one that has none."""
    shortest = int(RATE / high)
    mismatch = _mismatch(frames, math.ceil(RATE / low))[:, shortest - 1 :]
    walled = np.pad(mismatch, ((0, 0), (1, 1)), constant_values=np.inf)
    dips = (mismatch < _DIP) & (mismatch < walled[:, :-2]) & (mismatch <= walled[:, 2:])
    best = np.where(dips.any(axis=1), dips.argmax(axis=1), mismatch.argmin(axis=1))

    # The true period lies between samples, at the bottom of a parabola through the best and its neighbours.
    middle = np.clip(best, 1, mismatch.shape[1] - 2)
    before, at, after = np.take_along_axis(mismatch, middle[:, None] + [-1, 0, 1], axis=1).T
    slope, curve = (before - after) / 2, before + after - 2 * at
    offset = np.divide(slope, curve, out=np.zeros_like(at), where=(middle == best) & (np.abs(slope) < np.abs(curve)))
    return np.asarray(RATE / (shortest + best + offset), dtype=np.float64)


def _mismatch(frames: NDArray[np.float32], longest: int) -> NDArray[np.float32]:
    """How far each frame is from itself 1 to `longest` samples later, as a share of the mean up to that lag."""
    size = fft.next_fast_len(frames.shape[1] + longest, real=True)
    products = fft.irfft(np.abs(fft.rfft(frames, size)) ** 2, size)
    shifted_out = np.square(frames[:, :longest]).cumsum(axis=1)
    distance = 2 * (products[:, :1] - products[:, 1 : longest + 1]) - shifted_out
    running_mean = distance.cumsum(axis=1) / np.arange(1, longest + 1)
    return np.asarray(distance / (running_mean + 1e-30), dtype=np.float32)

"""Frames, power spectra and mel bands of 16 kHz audio.

librosa has these too, but caches compiled code on disk, and two processes that first use it at once can leave a cache
that crashes every later one (numba/numba#10128).
"""

from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from heartsay_audio import RATE, Samples

Padding = Literal["constant", "reflect"]

# Slaney's mel scale is linear up to this knee, and logarithmic above it.
_KNEE_HZ, _KNEE_MEL, _MELS_PER_NEPER = 1000.0, 15.0, 27 / np.log(6.4)
# Whisper's spectrogram: the window and the hop in samples, and the range below its peak in bels.
WHISPER_WINDOW, _WHISPER_HOP, _WHISPER_RANGE = 400, 160, 8.0


def frames(wave: Samples, window: int, hop: int, padding: Padding = "constant") -> NDArray[np.float32]:
    """A row of `window` samples centred on every `hop`th sample."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(wave, window // 2, mode=padding), window)[::hop]


def power_spectrum(wave: Samples, window: int, hop: int, padding: Padding = "constant") -> NDArray[np.float32]:
    """The power of each frame under a Hann window, as (frequencies, frames)."""
    spectra = np.fft.rfft(frames(wave, window, hop, padding) * np.hanning(window + 1)[:-1])
    return np.asarray(np.abs(spectra.T) ** 2, dtype=np.float32)


@cache
def mel_filters(window: int, bands: int, low: float = 0.0, high: float = RATE / 2) -> NDArray[np.float32]:
    """Triangles of equal area between `low` and `high` Hz, as (bands, frequencies)."""
    mels = np.linspace(_mel(low), _mel(high), bands + 2)
    edges = _KNEE_HZ * np.where(mels < _KNEE_MEL, mels / _KNEE_MEL, np.exp((mels - _KNEE_MEL) / _MELS_PER_NEPER))
    hertz = np.fft.rfftfreq(window, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners], dtype=np.float32)


def whisper_mel(wave: Samples, bands: int) -> NDArray[np.float32]:
    """What Whisper's encoder reads, as (bands, frames), with a frame for every 10 ms."""
    power = power_spectrum(wave, WHISPER_WINDOW, _WHISPER_HOP, "reflect")[:, :-1]
    bels = np.log10(np.maximum(mel_filters(WHISPER_WINDOW, bands) @ power, 1e-10))
    return np.asarray((np.maximum(bels, bels.max() - _WHISPER_RANGE) + 4) / 4, dtype=np.float32)


def decibels(power: NDArray[np.float32], *, depth: float) -> NDArray[np.float32]:
    """Power in dB, no more than `depth` below its highest."""
    levels = 10 * np.log10(np.maximum(power, 1e-10))
    return np.asarray(np.maximum(levels, levels.max() - depth), dtype=np.float32)


def _mel(hertz: float) -> float:
    if hertz < _KNEE_HZ:
        return _KNEE_MEL * hertz / _KNEE_HZ
    return float(_KNEE_MEL + _MELS_PER_NEPER * np.log(hertz / _KNEE_HZ))

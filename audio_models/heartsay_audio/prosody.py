"""How something was said: pitch, energy, rhythm and timbre, whatever the microphone's gain."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from heartsay_audio import RATE, Samples
from heartsay_audio.pitch import track_pitch
from heartsay_audio.spectrum import decibels, frames, mel_filters, power_spectrum

HOP = 320
"""Samples between frames: 20 ms, the same as Whisper's encoder."""

# Two and a half periods of the lowest pitch.
_WINDOW = 640
# From a creaky man to a shouting woman, in Hz.
_LOWEST_PITCH, _HIGHEST_PITCH = 65.0, 600.0
# A frame is voiced when it correlates this well with itself one period later.
_VOICED_CORRELATION = 0.6
# Frames this many dB below the loud ones are pauses.
_SPEECH_RANGE_DB = 30.0
# Deeper silence says which codec or noise gate was used, and nothing about the speaker.
_FLOOR_DB = 60.0
# A voice does not move this many semitones in one frame: the tracker slipped an octave.
_PITCH_JUMP = 4.0
# Timbre is read below the telephone's ceiling, so that a call and a microphone give the same numbers.
_TIMBRE_HZ = (100.0, 3600.0)
_MEL_BANDS = 24
_CEPSTRA = 10

_SHAPE = ("low", "median", "high", "spread", "slope", "ending", "peak_time", "movement")
NAMES = (
    *(f"pitch_{name}" for name in _SHAPE),
    *(f"energy_{name}" for name in _SHAPE),
    "voiced_share",
    "periodicity",
    "periodicity_spread",
    "syllable_rate",
    "voiced_run_rate",
    *(f"cepstrum_{n}" for n in range(1, _CEPSTRA + 1)),
    *(f"cepstrum_{n}_spread" for n in range(1, _CEPSTRA + 1)),
)
"""What each of `Prosody.values` measures. Pitch is in semitones above 100 Hz, and energy in dB."""

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Prosody:
    """What `measure_prosody` found in one stretch of speech."""

    values: NDArray[np.float32]
    """One number for each of `NAMES`."""
    speech: NDArray[np.bool_]
    """For every `HOP` samples, whether they are speech and not a pause."""
    voiced_seconds: float
    clarity_db: float
    """How far the loud frames stand above the quiet ones. Noise and echo lower it."""


def measure_prosody(audio: Samples) -> Prosody:
    """Describe one stretch of speech. Any audio gives finite numbers, even silence or none at all."""
    wave = _normalised(audio)
    mel = mel_filters(_WINDOW, _MEL_BANDS, *_TIMBRE_HZ) @ power_spectrum(wave, _WINDOW, HOP)
    energy = decibels(mel.sum(axis=0), depth=_FLOOR_DB).astype(np.float64)
    quiet, loud = np.percentile(energy, [5, 95])
    energy -= loud
    # In noise the pauses are not quiet, so the line is drawn no lower than a third of the way up.
    speech = energy >= max(-_SPEECH_RANGE_DB, (quiet - loud) * 2 / 3)

    hertz = track_pitch(frames(wave, _WINDOW, HOP), _LOWEST_PITCH, _HIGHEST_PITCH)
    periodicity = _periodicity(wave, hertz)
    voiced = speech & (periodicity > _VOICED_CORRELATION)
    pitch = 12 * np.log2(hertz / 100)
    bands = decibels(mel[:, speech], depth=_FLOOR_DB)
    # The first cepstrum is the level, which is the microphone's as much as the speaker's.
    cepstra = fft.dct(bands, axis=0, norm="ortho")[1 : _CEPSTRA + 1]

    speech_seconds = speech.sum() * HOP / RATE
    values = [
        *_shape(pitch, voiced, max_step=_PITCH_JUMP),
        *_shape(energy, speech, max_step=_FLOOR_DB),
        voiced.sum() / speech.sum(),
        periodicity[speech].mean(),
        periodicity[speech].std(),
        _syllables(energy, voiced) / speech_seconds,
        (voiced[1:] & ~voiced[:-1]).sum() / speech_seconds,
        *cepstra.mean(axis=1),
        *cepstra.std(axis=1),
    ]
    voiced_seconds = min(int(voiced.sum()) * HOP, len(audio)) / RATE
    return Prosody(np.array(values, dtype=np.float32), speech, voiced_seconds, float(loud - quiet))


def _normalised(audio: Samples) -> Samples:
    wave = np.nan_to_num(np.asarray(audio, dtype=np.float32), posinf=1.0, neginf=-1.0)
    if len(wave):
        wave = wave / max(float(np.abs(wave).max()), 1e-9)
        wave -= wave.mean()
    return np.pad(wave, (0, max(0, _WINDOW - len(wave))))


def _periodicity(wave: Samples, hertz: _Floats) -> _Floats:
    """Correlate each frame with itself a period later. YIN gives a pitch even where there is none."""
    padded = np.pad(wave, _WINDOW)
    periods = np.rint(RATE / hertz).astype(int)
    starts = _WINDOW + HOP * np.arange(len(hertz)) - (HOP + periods) // 2
    stretches = np.lib.stride_tricks.sliding_window_view(padded, HOP)
    now, later = stretches[starts], stretches[starts + periods]
    scale = np.sqrt(np.square(now).sum(axis=1) * np.square(later).sum(axis=1))
    return np.asarray((now * later).sum(axis=1) / (scale + 1e-12), dtype=np.float64)


def _shape(contour: _Floats, where: NDArray[np.bool_], *, max_step: float) -> list[float]:
    """Summarise a contour over the chosen frames, in the order of `_SHAPE`."""
    values = contour[where]
    if len(values) < 2:
        return [0.0] * len(_SHAPE)
    low, median, high = np.percentile(values, [10, 50, 90])
    values = np.clip(values, *np.percentile(values, [2, 98]))
    time = np.linspace(-0.5, 0.5, len(values))
    steps = np.abs(np.diff(contour))[where[1:] & where[:-1]]
    steps = steps[steps < max_step]
    return [
        low,
        median,
        high,
        values.std(),
        float(time @ values / (time @ time)),
        np.median(values[-max(1, len(values) // 5) :]) - median,
        time[values >= high].mean() if (values >= high).any() else 0.0,
        steps.mean() if len(steps) else 0.0,
    ]


def _syllables(energy: _Floats, voiced: NDArray[np.bool_]) -> int:
    """Count the voiced peaks of the energy, smoothed over 100 ms."""
    smooth = np.convolve(np.pad(energy, 2, mode="edge"), [1, 3, 4, 3, 1], mode="valid")
    return int(((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] >= smooth[2:]) & voiced[1:-1]).sum())

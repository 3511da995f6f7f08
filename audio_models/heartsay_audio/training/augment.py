"""Clean recordings made to sound like real rooms, microphones and telephones."""

import io
import sys
from collections.abc import Sequence

import numpy as np
import soundfile
import torch
from scipy import signal
from speechbrain.augment.time_domain import DoClip, DropChunk, DropFreq
from speechbrain.processing.signal_processing import compute_amplitude, dB_to_amplitude, reverberate
from speechbrain.utils.importutils import DeprecatedModuleRedirect

from heartsay_audio import RATE, Samples
from heartsay_audio.files import resample
from heartsay_audio.training.conditions import Condition

# SpeechBrain leaves stand-ins for its old module names, which import optional packages when looked at, and so
# break any library that walks `sys.modules`.
for _name in [name for name, module in sys.modules.copy().items() if type(module) is DeprecatedModuleRedirect]:
    del sys.modules[_name]

TEST_SNR_DB = 10.0
_TELEPHONE_RATE = 8_000
_TELEPHONE_BAND = signal.butter(3, (300, 3400), "bandpass", fs=_TELEPHONE_RATE, output="sos")
# From a busy kitchen to a quiet office.
_SNR_DB = (3.0, 22.0)
# Seconds for an echo to fall 60 dB: from a bedroom to a bare hall.
_DECAY_SECONDS = (0.15, 0.8)
# The direct sound over its echoes: from across the room to a hand's width.
_DIRECT_DB = (0.0, 15.0)
# Resampling moves pitch and formants together, which makes a new speaker. More would change the feeling.
_SPEEDS = (0.92, 1.08)


def degrade(audio: Samples, condition: Condition, noises: Sequence[Samples], seed: int) -> Samples:
    """Give the clip as it would sound in `condition`. The same seed gives the same result."""
    rng = np.random.default_rng(seed)
    if condition is Condition.CLEAN:
        return audio
    if condition is Condition.TEST_8KHZ:
        return resample(resample(audio, RATE, _TELEPHONE_RATE), _TELEPHONE_RATE)
    if condition is Condition.TEST_NOISE:
        return _add(audio, _noise(len(audio), noises, rng), TEST_SNR_DB)
    # SpeechBrain draws from torch's global generator, and its filters need a tenth of a second or more.
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        audio = np.pad(audio, (0, max(0, RATE // 2 - len(audio))))
        audio = resample(audio, int(round(RATE * rng.uniform(*_SPEEDS), -2)))
        if condition is Condition.ROOM:
            audio = _microphone(_room(audio, rng), rng)
        if condition is Condition.NOISY or rng.random() < 0.3:
            recorded = noises if rng.random() < 0.7 else ()
            extra = 0 if condition is Condition.NOISY else 12
            audio = _add(audio, _noise(len(audio), recorded, rng), rng.uniform(*_SNR_DB) + extra)
        return _telephone(audio, rng) if condition is Condition.TELEPHONE else audio


def _batch(audio: Samples) -> torch.Tensor:
    return torch.tensor(audio / max(float(np.abs(audio).max()), 1e-9), dtype=torch.float32)[None]


def _samples(batch: torch.Tensor) -> Samples:
    return np.asarray(batch.reshape(-1).numpy(), dtype=np.float32)


def _noise(length: int, recordings: Sequence[Samples], rng: np.random.Generator) -> Samples:
    """A stretch of a recording; without any, something between white and brown noise."""
    if recordings:
        recording = recordings[int(rng.integers(len(recordings)))]
        # Starting just before a loud sample keeps a lone bark from being missed.
        power = np.square(recording, dtype=np.float64).cumsum()
        start = np.searchsorted(power, rng.uniform(0, power[-1])) - rng.integers(length)
        return recording.take(np.arange(start, start + length), mode="wrap")
    hiss = signal.lfilter([1], [1, -rng.uniform(0, 0.98)], rng.standard_normal(length))
    return np.asarray(hiss, dtype=np.float32)


def _add(audio: Samples, noise: Samples, snr_db: float) -> Samples:
    speech, other = _batch(audio), _batch(noise)
    ratio = compute_amplitude(speech, amp_type="rms") / (compute_amplitude(other, amp_type="rms") + 1e-9)
    return _samples(_batch(_samples(speech + other * ratio / dB_to_amplitude(snr_db))))


def _room(audio: Samples, rng: np.random.Generator) -> Samples:
    decay = rng.uniform(*_DECAY_SECONDS)
    time = np.arange(min(int(decay * RATE), len(audio) - 1)) / RATE
    # Walls absorb the highs, and the first echo needs a few milliseconds to come back.
    echoes = _noise(len(time), (), rng) * 10 ** (-3 * time / decay) * (time > 0.003)
    echoes /= np.linalg.norm(echoes) * dB_to_amplitude(rng.uniform(*_DIRECT_DB))
    echoes[0] = 1
    return _samples(reverberate(_batch(audio), torch.tensor(echoes, dtype=torch.float32)[None]))


def _microphone(audio: Samples, rng: np.random.Generator) -> Samples:
    """Tilt the spectrum, notch it, and sometimes overdrive the input."""
    batch = _batch(signal.lfilter([1, rng.uniform(-0.8, 0.8)], [1], audio))
    if rng.random() < 0.3:
        batch = DropFreq(drop_freq_low=0.1, drop_freq_count_high=2)(batch)
    if rng.random() < 0.25:
        batch = DoClip(clip_low=0.2, clip_high=0.7)(batch)
    return _samples(batch)


def _telephone(audio: Samples, rng: np.random.Generator) -> Samples:
    """Narrow the band, then use G.711, GSM or nothing, and sometimes lose packets."""
    narrow = resample(audio, RATE, _TELEPHONE_RATE)
    if rng.random() < 0.6:
        narrow = signal.sosfilt(_TELEPHONE_BAND, narrow)
    if codec := ("ULAW", "ULAW", "GSM610", "")[rng.integers(4)]:
        file = io.BytesIO()
        soundfile.write(file, 0.7 * _samples(_batch(narrow)), _TELEPHONE_RATE, format="WAV", subtype=codec)
        file.seek(0)
        narrow = soundfile.read(file, frames=len(narrow), dtype="float32")[0]
    batch = _batch(narrow)
    if rng.random() < 0.2:
        batch = DropChunk(drop_length_low=160, drop_length_high=320)(batch, torch.ones(1))
    return resample(_samples(batch), _TELEPHONE_RATE)

"""How a reply is spoken, whichever engine speaks it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from heartsay_audio import Samples

# Headroom, so that resampling does not clip.
CEILING = 0.9
# Longer than a period of the lowest voice, so that the limiter turns syllables down and does not bend their waves.
LIMITER_SECONDS = 0.015


@dataclass(frozen=True)
class Delivery:
    """Each is a multiple of the voice's own manner."""

    pace: float = 1.0
    pauses: float = 1.0
    volume: float = 1.0


def at_volume(audio: Samples, volume: float, rate: int) -> Samples:
    """The audio times `volume`, with any peaks that would pass `CEILING` smoothly held under it."""
    if np.abs(audio).max(initial=0) * volume <= CEILING:
        return np.asarray(audio * volume, dtype=np.float32)
    allowed, width = np.minimum(volume, CEILING / np.maximum(np.abs(audio), 1e-6)), int(LIMITER_SECONDS * rate) | 1
    return np.asarray(audio * uniform_filter1d(minimum_filter1d(allowed, width), width), dtype=np.float32)

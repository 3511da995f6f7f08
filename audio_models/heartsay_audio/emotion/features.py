"""What voice emotion keeps of a stretch of speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from heartsay_audio import RATE, Samples
from heartsay_audio.prosody import measure_prosody

if TYPE_CHECKING:
    from heartsay_audio.stt import Encoding

LAYOUT = 1
"""Goes up whenever the features change meaning, so that older heads and caches are not mixed with them."""

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class VoiceFeatures:
    vector: Floats
    """The encoder's mean state, its mean over the last third, then `prosody.NAMES`."""
    seconds: float
    voiced_seconds: float
    clarity_db: float


def voice_features(audio: Samples, encoding: "Encoding") -> VoiceFeatures:
    """Describe one VAD segment, given the encoder pass that transcribed it."""
    prosody = measure_prosody(audio)
    states = np.nan_to_num(encoding.states, posinf=0.0, neginf=0.0)
    # How a phrase ends tells surprise from joy, and a mean over the whole of it hides that.
    ending = states[2 * len(states) // 3 :]
    vector = np.concatenate([states.mean(axis=0), ending.mean(axis=0), prosody.values], dtype=np.float32)
    return VoiceFeatures(vector, len(audio) / RATE, prosody.voiced_seconds, prosody.clarity_db)


def merge(parts: Sequence[VoiceFeatures]) -> VoiceFeatures:
    """Join the segments of one turn. Each counts for as long as it is voiced, so a cough adds little."""
    if not parts:
        raise ValueError("A turn needs at least one segment.")
    if len(parts) == 1:
        return parts[0]
    weights = [part.voiced_seconds + 1e-3 for part in parts]
    return VoiceFeatures(
        np.average([part.vector for part in parts], axis=0, weights=weights).astype(np.float32),
        sum(part.seconds for part in parts),
        sum(part.voiced_seconds for part in parts),
        float(np.average([part.clarity_db for part in parts], weights=weights)),
    )

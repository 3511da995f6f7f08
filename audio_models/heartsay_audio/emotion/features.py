"""What voice emotion keeps of a stretch of speech."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heartsay_audio import RATE, Samples
from heartsay_audio.emotion.encoder import MAX_SECONDS, Encoder
from heartsay_audio.prosody import measure_prosody

LAYOUT = 2
"""Goes up whenever the features change meaning, so that older heads and caches are not mixed with them."""
POOLS = ("second layer", "third layer", "third layer, last third")
"""The means of the encoder's states that a vector starts with. Each is over the speech, without its pauses."""

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class VoiceFeatures:
    """What the classifier reads of one stretch of speech, and how far that can be trusted."""

    vector: Floats
    """`POOLS`, then `prosody.NAMES`."""
    seconds: float
    voiced_seconds: float
    clarity_db: float


def voice_features(audio: Samples, encoder: Encoder) -> VoiceFeatures:
    """Describe one stretch of speech, as the VAD cut it. Any audio gives finite numbers."""
    prosody = measure_prosody(audio)
    states = encoder.encode(audio)
    # Both have a frame for every 20 ms, but the encoder hears only the end of a long stretch.
    frames = states.shape[1]
    speech = prosody.speech[-frames:] if len(audio) > MAX_SECONDS * RATE else prosody.speech[:frames]
    second, third = (states[:, speech] if speech.any() else states)[-2:]
    # How a phrase ends tells surprise from joy, and a mean over the whole of it hides that.
    pools = [each.mean(axis=0) for each in (second, third, third[2 * len(third) // 3 :])]
    vector = np.concatenate([*pools, prosody.values], dtype=np.float32)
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

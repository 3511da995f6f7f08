"""Between arrays and LiveKit's 16-bit frames."""

from collections.abc import Iterator

import numpy as np
from livekit import rtc

from heartsay_audio import Samples

_FULL_SCALE = 32767
# Short enough for a room's output to be cut promptly.
FRAME_SECONDS = 0.1


def to_frame(audio: Samples, rate: int) -> rtc.AudioFrame:
    """One mono frame of the audio, clipped to full scale."""
    data = np.rint(np.clip(audio, -1, 1) * _FULL_SCALE).astype(np.int16)
    return rtc.AudioFrame(bytearray(data.tobytes()), rate, 1, len(data))


def to_frames(audio: Samples, rate: int) -> Iterator[rtc.AudioFrame]:
    """The audio as frames of `FRAME_SECONDS`. The last may be shorter."""
    size = int(rate * FRAME_SECONDS)
    return (to_frame(audio[at : at + size], rate) for at in range(0, len(audio), size))


def to_samples(frame: rtc.AudioFrame) -> Samples:
    """A frame's samples, with its channels mixed to mono."""
    channels = np.frombuffer(frame.data, dtype=np.int16).reshape(-1, frame.num_channels)
    mono = channels[:, 0] if frame.num_channels == 1 else channels.mean(axis=1)
    return np.divide(mono, _FULL_SCALE, dtype=np.float32)

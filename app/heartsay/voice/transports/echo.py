"""Takes the loudspeaker's sound out of the microphone's."""

import numpy as np
from livekit import rtc

from heartsay.voice.frames import to_frame, to_samples
from heartsay_audio import Samples

# A block that lost this much, 20 dB, was all echo. Its residue would pass for quiet speech, so it is muted.
RESIDUE = 0.1
# After this many silent blocks, 2 s, no room still rings, and the canceller rests: it is half the cost of listening.
RINGING = 200
# Both directions skip as many blocks, which keeps the delay that it has learnt. A larger lead is a clock's drift.
MOST_AHEAD = 5


class EchoCanceller:
    """WebRTC's canceller, which only takes blocks of 10 ms. Its gain control stays off: loudness is a feeling."""

    def __init__(self, input_rate: int, output_rate: int) -> None:
        self._input_rate, self._output_rate = input_rate, output_rate
        self._module = rtc.AudioProcessingModule(echo_cancellation=True)
        self._silent = RINGING
        self._skipped_out = self._skipped_in = 0

    def played(self, block: Samples) -> None:
        """Take the next block that goes to the loudspeaker."""
        self._silent = 0 if block.any() else self._silent + 1
        if self._silent <= RINGING:
            self._module.process_reverse_stream(to_frame(block, self._output_rate))
        elif self._skipped_out - self._skipped_in < MOST_AHEAD:
            self._skipped_out += 1

    def clean(self, block: Samples) -> Samples:
        """Give the microphone's next block without the echo of what was played."""
        if self._skipped_in < self._skipped_out:
            self._skipped_in += 1
            return block
        frame = to_frame(block, self._input_rate)
        self._module.process_stream(frame)
        cleaned = to_samples(frame)
        return cleaned if np.linalg.norm(cleaned) >= RESIDUE * np.linalg.norm(block) else np.zeros_like(cleaned)

"""Silero voice activity detection, with one state for each stream."""

from importlib.metadata import distribution
from itertools import accumulate

import numpy as np
import onnxruntime

from heartsay_audio import RATE, ModelLoadError, Samples

WINDOW = 512
"""Samples that the model judges at once: 32 ms."""
_CONTEXT = 64

# Silero's own thresholds: speech starts above the first, and ends only below the second.
START_PROBABILITY = 0.5
END_PROBABILITY = 0.35
# Even "No." holds this many windows above this; a kitchen or a barnyard holds one or two.
SURE_PROBABILITY = 0.9
SURE_WINDOWS = 4
# Clicks and knocks are shorter than three windows; "Yes." is longer.
MIN_SPEECH = 3 * WINDOW
# The model notices a soft first consonant late, and lets go of the last one early.
LEAD_IN = 8 * WINDOW
TAIL = 4 * WINDOW
# Speech that peaks lower than this is raised before the model hears it, by at most MAX_GAIN.
QUIET_PEAK = 0.1
MAX_GAIN = 30.0
# The level that sets the gain halves in about 4 s, so a pause does not turn the room's noise up.
PEAK_DECAY = 0.9945
# Speech has ended once it is this far below its own peak: 35 dB.
END_LEVEL = 0.018


def quietest_point(audio: Samples) -> int:
    """Where, in the last fifth of unbroken speech, a cut does least harm."""
    windows = np.abs(audio[: len(audio) // WINDOW * WINDOW]).reshape(-1, WINDOW).mean(axis=1)
    first = 4 * len(windows) // 5
    return (first + int(windows[first:].argmin())) * WINDOW


def last_sound(audio: Samples) -> int:
    """The length of the audio without its silent end. The model lets go some time after that."""
    level = np.abs(audio)
    loud = np.flatnonzero(level > END_LEVEL * level.max(initial=0))
    return int(loud[-1]) + 1 if len(loud) else 0


class SileroVad:
    """The shared model. It keeps no state of its own."""

    def __init__(self) -> None:
        # Found without importing silero_vad, which would load torch.
        path = str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx"))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no type
            raise ModelLoadError(f"{path} does not load: reinstall silero-vad.") from error

    def stream(self) -> "VadStream":
        """Start a new stream of audio, with a state of its own."""
        return VadStream(self.session)

    def is_clearly_speech(self, audio: Samples) -> bool:
        """Say whether the model is sure of some of it. Sneezes, crows and engines only ever pass the lower bar."""
        stream = self.stream()
        # From a cold start, the model is quick to believe.
        audio = np.pad(audio, (RATE, 0))
        windows = (audio[at : at + WINDOW] for at in range(0, len(audio) - WINDOW + 1, WINDOW))
        sure = (stream.is_speech(each) and stream.probability > SURE_PROBABILITY for each in windows)
        return SURE_WINDOWS in accumulate(map(int, sure))

    def segments(self, audio: Samples, *, pause_seconds: float = 0.5) -> list[tuple[int, int]]:
        """Find the stretches of speech in a recording, as padded sample ranges."""
        stream = self.stream()
        found: list[list[int]] = []
        run = 0
        for start in range(0, len(audio) - WINDOW + 1, WINDOW):
            end = start + WINDOW
            run = run + WINDOW if stream.is_speech(audio[start:end]) else 0
            if run and found and start - found[-1][1] < pause_seconds * RATE:
                found[-1][1] = end
            elif run >= MIN_SPEECH:
                found.append([end - run, end])
        return [(max(0, start - LEAD_IN), min(len(audio), end + TAIL)) for start, end in found]


class VadStream:
    """The detector's state for one stream of audio."""

    def __init__(self, session: onnxruntime.InferenceSession) -> None:
        self._session = session
        self._state = np.zeros((2, 1, 128), dtype=np.float32)
        self._context = np.zeros(_CONTEXT, dtype=np.float32)
        self._peak = 0.0
        self._speech = False
        self.probability = 0.0

    def is_speech(self, window: Samples) -> bool:
        """Judge the next `WINDOW` samples."""
        self._peak = max(float(np.abs(window).max()), self._peak * PEAK_DECAY)
        gain = min(MAX_GAIN, max(1.0, QUIET_PEAK / max(self._peak, 1e-9)))
        heard = np.concatenate([self._context, window * gain], dtype=np.float32)
        feed = {"input": heard[None], "state": self._state, "sr": np.array(RATE, dtype=np.int64)}
        output, self._state = self._session.run(None, feed)
        self._context = heard[-_CONTEXT:]
        self.probability = float(output[0, 0])
        self._speech = self.probability >= (END_PROBABILITY if self._speech else START_PROBABILITY)
        return self._speech

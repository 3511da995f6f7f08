"""Whisper's early layers, which keep how something was said. The later ones keep mostly what was said."""

from pathlib import Path
from typing import Protocol

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from heartsay_audio import RATE, ModelLoadError, Samples
from heartsay_audio.emotion.graph import encoder_graph
from heartsay_audio.emotion.weights import read_encoder_weights
from heartsay_audio.spectrum import WHISPER_WINDOW, whisper_mel

LAYERS = 3
MAX_SECONDS = 5
"""Only this much of the end of a stretch of speech is encoded, so that a long turn waits no longer for it."""

# Speech is brought to this peak, so that a quiet microphone reads like a loud one.
_PEAK = 0.7


class Encoder(Protocol):
    """What voice emotion needs of an encoder."""

    name: str

    def encode(self, audio: Samples) -> NDArray[np.float32]:
        """Give finite states, as (layers, frames, width), with at least one frame."""
        ...


class VoiceEncoder:
    """The first `LAYERS` layers of a CTranslate2 Whisper folder, on the CPU. Safe to share between threads.

    Raises `ModelLoadError` if the folder has no readable `model.bin`. `threads` of 0 means every core.
    """

    def __init__(self, folder: Path, *, name: str, threads: int = 0) -> None:
        self.name = name
        try:
            weights = read_encoder_weights(folder / "model.bin")
            graph = encoder_graph(weights, LAYERS)
            self._positions = weights["position_encodings/encodings"].astype(np.float32)
        except (OSError, ValueError, KeyError) as error:
            raise ModelLoadError(f"{folder} does not load ({error}): delete it and fetch it again.") from error
        self._bands = weights["conv1/weight"].shape[1]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Threads that spin after a run would take their cores from the LLM, which runs next.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def encode(self, audio: Samples) -> NDArray[np.float32]:
        """Give the states of the last `MAX_SECONDS`, as (layers, frames, width), with a frame for every 20 ms.

        The speech is not padded, and its level changes nothing. Any audio gives finite states, even none at all.
        """
        wave = np.nan_to_num(np.asarray(audio[-MAX_SECONDS * RATE :], dtype=np.float32), posinf=1.0, neginf=-1.0)
        wave = np.pad(wave, (0, max(0, WHISPER_WINDOW - len(wave))))
        wave *= _PEAK / max(float(np.abs(wave).max()), 1e-9)
        mel = whisper_mel(wave, self._bands)
        feed = {"mel": mel[None], "positions": self._positions[: (mel.shape[1] + 1) // 2]}
        return np.stack(self._session.run(None, feed))

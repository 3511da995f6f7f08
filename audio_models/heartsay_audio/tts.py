"""Speech, a clause at a time: what every engine shares, and Piper."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig
from piper.config import PiperConfig

from heartsay_audio import ModelLoadError, Samples
from heartsay_audio.delivery import Delivery, at_volume
from heartsay_audio.spoken import spoken_form

# Seconds of silence after a piece of text, by how it ends. An engine's own are uneven, so they are cut.
PAUSES = {"...": 0.35, ".": 0.3, "!": 0.3, "?": 0.3, ";": 0.2, ":": 0.2, ",": 0.12}
# Below this share of the peak there is only breath; the margin keeps soft consonants whole.
SILENCE_LEVEL = 0.01
MARGIN_SECONDS = 0.03
# Headroom, so that resampling does not clip.
PEAK = 0.8
# Less variation than Piper's defaults of 0.667 and 0.8, which slur short words.
VARIATION = 0.4


class Session(Protocol):
    """What runs a voice's network, as ONNX Runtime's sessions do."""

    def run(self, outputs: None, feed: Mapping[str, NDArray[Any]], /) -> list[Samples]: ...


def open_session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    """Load a voice's graph on the CPU. Raises `ModelLoadError` if it is damaged."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # A pool that spins after its work would take a core from the LLM.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Every clause has another length: an arena would keep growing to the longest.
    options.enable_cpu_mem_arena = False
    try:
        return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no type
        raise _damaged(model) from error


def _damaged(model: Path) -> ModelLoadError:
    return ModelLoadError(f"The voice {model} is missing or damaged: delete it and fetch it again.")


class Speaker(ABC):
    """One voice, of any engine. Safe to share between threads."""

    rate: int

    def speak(self, text: str, delivery: Delivery | None = None) -> Samples:
        """Say a clause or more, ending with the pause its punctuation asks for. No words, no audio."""
        delivery = delivery or Delivery()
        parts = [np.zeros(0, dtype=np.float32)]
        for piece in re.split(r"(?<=[.!?])\s+|(?<=\.\.\.)(?=\w)", spoken_form(text)):
            if not any(character.isalnum() for character in piece):
                continue
            pause = next((seconds for end, seconds in PAUSES.items() if piece.rstrip("\"'").endswith(end)), 0)
            # A piece cut inside a sentence gets a comma, so that its pitch does not fall as at an end.
            parts += map(self._trimmed, self._say(piece if pause else piece + ",", delivery.pace))
            parts.append(np.zeros(int(pause * delivery.pauses * self.rate), dtype=np.float32))
        return at_volume(np.concatenate(parts), delivery.volume, self.rate)

    @abstractmethod
    def _say(self, text: str, pace: float) -> Iterator[Samples]:
        """The audio of up to a sentence, in parts that each peak at `PEAK`."""

    def _trimmed(self, audio: Samples) -> Samples:
        loud = np.flatnonzero(np.abs(audio) > SILENCE_LEVEL * PEAK)
        margin = int(MARGIN_SECONDS * self.rate)
        return audio[max(0, loud[0] - margin) : loud[-1] + margin] if len(loud) else audio[:0]


class PiperSpeaker(Speaker):
    """One Piper voice, from its `.onnx` file."""

    def __init__(
        self, model: Path, *, threads: int = 0, repeatable: bool = False, session: Session | None = None
    ) -> None:
        """A `repeatable` voice says the same text the same way every time. A `session` replaces ONNX Runtime."""
        self._variation = 0.0 if repeatable else VARIATION
        try:
            config = PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes()))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise _damaged(model) from error
        self.session = session or open_session(model, threads)
        self.voice = PiperVoice(session=self.session, config=config)
        self.rate = config.sample_rate

    def _say(self, text: str, pace: float) -> Iterator[Samples]:
        config = SynthesisConfig(
            length_scale=self.voice.config.length_scale / pace,
            noise_scale=self._variation,
            noise_w_scale=self._variation,
            volume=PEAK,
        )
        return (chunk.audio_float_array for chunk in self.voice.synthesize(text, config))

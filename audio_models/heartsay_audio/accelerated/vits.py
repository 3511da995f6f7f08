"""A Piper voice in PyTorch, in the place of its ONNX Runtime session."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from heartsay_audio import ModelLoadError, Samples, first_line
from heartsay_audio.accelerated.device import Replayed, bucket, on_thread, uses_graphs
from heartsay_audio.accelerated.vits_network import VitsNetwork

# Phonemes and frames are padded to these, or to a doubling of them. A clause of five words fills about as many.
PHONEMES, FRAMES = 64, 128
# Graphs are captured at the start for up to this many times as much: some 12 s of speech.
WARM_MULTIPLES = (1, 2, 4, 8)

Values = NDArray[np.float32]


def read_voice(model: Path) -> tuple[dict[str, Tensor], dict[str, int]]:
    """The `weights` and `steps` of a `VitsNetwork`, from a voice's `.onnx` file.

    Raises `ValueError` for a voice with several speakers.
    """
    import onnx

    graph = onnx.load(model).graph
    if any(each.name == "sid" for each in graph.input):
        raise ValueError("a voice with several speakers runs only on the CPU")
    weights = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
    steps = {}
    # The export kept the names of biases, but not those of weights that it computed.
    for node in graph.node:
        if node.op_type in ("Conv", "ConvTranspose"):
            name = node.input[-1].rpartition(".")[0]
            weights[f"{name}.weight"] = weights.pop(node.input[1])
            steps[name] = max(each.ints[0] for each in node.attribute if each.name in ("dilations", "strides"))
        elif node.op_type == "Gather" and node.input[1] == "input":
            weights["enc_p.emb.weight"] = weights.pop(node.input[0])
        elif node.op_type == "Exp" and node.input[0] in weights:
            weights["dp.flows.0.logs"] = -weights.pop(node.input[0])
    return weights, steps


def _padded(values: NDArray[Any], least: int) -> NDArray[Any]:
    extra = bucket(values.shape[-1], least) - values.shape[-1]
    return np.pad(values, [(0, 0), (0, extra)])[None]


class TorchVoice:
    """Safe to share between threads."""

    def __init__(self, network: VitsNetwork) -> None:
        self._device, self._random = network.device, np.random.default_rng()
        self._described = Replayed(network.describe, network.device)
        self._rendered = Replayed(network.render, network.device)

    @classmethod
    def load(cls, model: Path, device: str) -> Self:
        """The voice in an `.onnx` file. Raises `ModelLoadError` if it does not run on `device`."""
        try:
            voice = cls(on_thread(VitsNetwork, *read_voice(model), torch.device(device)))
            voice.warm_up()
        except Exception as error:  # these libraries have no common error type
            cause = first_line(error)
            raise ModelLoadError(f"The voice {model} does not load on {device} ({cause}): choose another.") from error
        return voice

    def warm_up(self) -> None:
        """Capture the graphs for clauses of usual lengths."""
        for times in WARM_MULTIPLES if uses_graphs(self._device) else ():
            sounds, _ = self.describe(np.zeros(times * PHONEMES, np.int64), 0)
            self.render(sounds.repeat(FRAMES // PHONEMES, axis=1), 0)

    def run(self, outputs: None, feed: Mapping[str, NDArray[Any]]) -> list[Samples]:
        """Speak, given the inputs of the voice's ONNX graph."""
        variation, slowness, timing_variation = feed["scales"]
        sounds, lengths = self.describe(feed["input"][0], timing_variation)
        return [self.render(sounds.repeat(np.ceil(lengths * slowness).astype(np.int64), axis=1), variation)]

    def describe(self, phonemes: NDArray[np.int64], variation: float) -> tuple[Values, Values]:
        """A column for each phoneme's sound, and its length in frames."""
        size = len(phonemes)
        mask, noise = self._mask_and_noise(2, size, variation, PHONEMES)
        sounds, log_lengths = on_thread(self._described, _padded(phonemes[None], PHONEMES)[0], mask, noise)
        return sounds[0, :, :size], np.exp(log_lengths[:size])

    def render(self, frames: Values, variation: float) -> Samples:
        """The audio of a column for each frame's sound."""
        size = frames.shape[1]
        mask, noise = self._mask_and_noise(len(frames) // 2, size, variation, FRAMES)
        (audio,) = on_thread(self._rendered, _padded(frames, FRAMES), mask, noise)
        if not np.isfinite(audio).all():
            raise FloatingPointError("The voice's samples are not numbers")
        return audio[0, 0, : size * audio.shape[2] // mask.shape[2]]

    def _mask_and_noise(self, channels: int, size: int, variation: float, least: int) -> tuple[Values, Values]:
        noise = self._random.standard_normal((channels, size), np.float32) * np.float32(variation)
        return _padded(np.ones((1, size), np.float32), least), _padded(noise, least)

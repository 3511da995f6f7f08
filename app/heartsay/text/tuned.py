"""The sentence encoder after fine-tuning, with its heads. Its file holds only what tuning changed."""

import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from heartsay.errors import ModelError
from heartsay.text.encoder import CACHED_TEXTS, TextEncoder, open_session

# Of the reply before a turn, the end is what the turn answers.
BEFORE_TOKENS = 28
_LEVELS = 127
_FIX = "retrain it with `heartsay train text`, or use the shipped one"

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Tuning:
    """What to add to each of an encoder's weights, and a linear head over its pooled states."""

    encoder: str
    outputs: Sequence[str]
    changes: Mapping[str, Array]
    head: Array
    bias: Array

    @classmethod
    def load(cls, path: Path) -> "Tuning":
        """Raises `ModelError` if the file cannot be read, or is something else."""
        try:
            with np.load(path, allow_pickle=False) as file:
                about = json.loads(str(file["about"]))
                changes = {name: file[name] * file[f"{name}:step"] for name in about["changed"]}
                return cls(about["encoder"], about["outputs"], changes, file["head"], file["bias"])
        except OSError as error:
            raise ModelError(f"{path} cannot be read ({error.strerror}): {_FIX}.") from error
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ModelError(f"{path} is not a text model of this version: {_FIX}.") from error

    def save(self, path: Path) -> None:
        """Write it, with the changes in 8 bits. An older file stays whole until the new one is."""
        about = {"encoder": self.encoder, "outputs": list(self.outputs), "changed": list(self.changes)}
        arrays: dict[str, Any] = {"about": json.dumps(about), "head": self.head, "bias": self.bias}
        for name, change in self.changes.items():
            step = np.float32(np.abs(change).max() / _LEVELS or 1)
            arrays |= {name: np.rint(change / step).astype(np.int8), f"{name}:step": step}
        partial = path.with_name(path.name + ".part")
        with partial.open("wb") as file:
            np.savez_compressed(file, **arrays)
        partial.replace(path)


def named_weights(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    """A BERT graph's weights by their names in transformers. The matrices are `[inputs, outputs]`."""
    stored = {each.name: each for each in graph.initializer}
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in stored:
            stored[node.name.strip("/").replace("/", ".").replace("MatMul", "weight")] = stored.pop(node.input[1])
    return stored


def paired(encoder: TextEncoder, turn: str, reply: str) -> tuple[list[int], int]:
    """The word pieces of a turn and then of Heartsay's words, and how many are the turn's. Either may be empty."""
    first, second = encoder.token_ids(turn).tolist(), encoder.token_ids(reply).tolist()[1:] if reply else []
    return first + (second[-BEFORE_TOKENS:] if turn else second), len(first)


class TunedEncoder:
    """Gives a logit for each of `outputs`. Safe to share between threads."""

    def __init__(self, encoder: TextEncoder, path: Path, outputs: Sequence[str]) -> None:
        tuning = Tuning.load(path)
        if list(tuning.outputs) != list(outputs):
            raise ModelError(f"{path} is not a text model of this version: {_FIX}.")
        if tuning.encoder != encoder.name:
            raise ModelError(f"{path} was tuned from {tuning.encoder}, not {encoder.name}: {_FIX}.")
        model = onnx.load(encoder.graph)
        weights = named_weights(model.graph)
        for name, change in tuning.changes.items():
            changed = numpy_helper.to_array(weights[name]) + change
            weights[name].CopyFrom(numpy_helper.from_array(changed, weights[name].name))
        self._encoder, self._head, self._bias = encoder, tuning.head, tuning.bias
        self._session = open_session(model.SerializeToString())
        self.logits = lru_cache(CACHED_TEXTS)(self._logits)

    def _logits(self, turn: str, reply: str = "") -> Array:
        """For a turn, given the reply before it. With no turn, for that sentence of Heartsay's."""
        tokens, own = paired(self._encoder, turn, reply)
        ids = np.array([tokens], np.int64)
        types = (np.arange(len(tokens)) >= own).astype(np.int64)[None]
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
        states = self._session.run(None, feed)[0][0, : own if turn else None]
        return np.asarray(np.concatenate([states.mean(axis=0), states.max(axis=0)]) @ self._head + self._bias)

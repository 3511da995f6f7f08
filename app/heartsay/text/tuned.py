"""An encoder after fine-tuning, with its heads. Its file holds only what tuning changed."""

import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from heartsay.errors import ModelError
from heartsay.text.encoder import MAX_TOKENS, Backbone, loading, open_session

# The longest turn has about this many pieces, and several stages read each.
CACHED_PASSAGES = 1000
# Of the reply before a turn, the end is what the turn answers.
BEFORE_TOKENS = 28
RETRAIN = "retrain it with `heartsay train text`, or use the shipped one"

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Tuning:
    """Low-rank changes (LoRA) to an encoder's matrices, and a linear head over its pooled states."""

    encoder: str
    outputs: Sequence[str]
    changes: Mapping[str, tuple[Array, Array]]
    """By the name of a matrix's node, the two factors of its change: `[inputs, rank]` and `[rank, outputs]`."""
    head: Array
    bias: Array
    trackers: Mapping[str, Mapping[str, Array]] = field(default_factory=dict)
    """By name, the weights of each network that reads the pooled states of several turns."""

    @classmethod
    def load(cls, path: Path) -> "Tuning":
        """Raises `ModelError` if the file cannot be read, or is something else."""
        try:
            with np.load(path, allow_pickle=False) as file:
                about = json.loads(str(file["about"]))
                changes = {
                    name: (file[f"{name}:down"].astype(np.float32), file[f"{name}:up"].astype(np.float32))
                    for name in about["changed"]
                }
                trackers = {
                    name: {part: file[f"{name}:{part}"] for part in parts} for name, parts in about["trackers"].items()
                }
                return cls(about["encoder"], about["outputs"], changes, file["head"], file["bias"], trackers)
        except OSError as error:
            raise ModelError(f"{path} cannot be read ({error.strerror}): {RETRAIN}.") from error
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ModelError(f"{path} is not a text model of this version: {RETRAIN}.") from error

    def save(self, path: Path) -> None:
        """Write it, with the changes in 16 bits. An older file stays whole until the new one is."""
        about: dict[str, Any] = {"encoder": self.encoder, "outputs": list(self.outputs), "changed": list(self.changes)}
        about["trackers"] = {name: list(parts) for name, parts in self.trackers.items()}
        arrays: dict[str, Any] = {"about": json.dumps(about), "head": self.head, "bias": self.bias}
        for name, (down, up) in self.changes.items():
            arrays |= {f"{name}:down": down.astype(np.float16), f"{name}:up": up.astype(np.float16)}
        for name, parts in self.trackers.items():
            arrays |= {f"{name}:{part}": weights for part, weights in parts.items()}
        partial = path.with_name(path.name + ".part")
        with partial.open("wb") as file:
            np.savez_compressed(file, **arrays)
        partial.replace(path)


def _add_changes(graph: onnx.GraphProto, tuning: Tuning) -> None:
    """Each change runs beside its matrix, which can then stay in 8 bits."""
    for at, node in reversed(list(enumerate(graph.node))):
        if (name := node.name) in tuning.changes:
            down, up, low, change, untuned = (f"{name}:{part}" for part in ("down", "up", "low", "change", "untuned"))
            graph.initializer.extend(map(numpy_helper.from_array, tuning.changes[name], (down, up)))
            graph.node.insert(at + 1, helper.make_node("Add", [untuned, change], node.output))
            graph.node.insert(at + 1, helper.make_node("MatMul", [low, up], [change]))
            graph.node.insert(at + 1, helper.make_node("MatMul", [node.input[0], down], [low]))
            node.output[0] = untuned


def paired(encoder: Backbone, turn: str, reply: str) -> tuple[list[int], int]:
    """The word pieces of a turn and then of Heartsay's words, and how many are the turn's. Either may be empty."""
    first, second = encoder.token_ids(turn).tolist(), encoder.token_ids(reply).tolist() if reply else []
    if turn:
        del second[1:-BEFORE_TOKENS]
    return (first + second)[:MAX_TOKENS], len(first)


class TunedEncoder:
    """Gives a logit for each of `outputs`. Safe to share between threads."""

    def __init__(self, encoder: Backbone, path: Path, outputs: Sequence[str]) -> None:
        tuning = Tuning.load(path)
        if list(tuning.outputs) != list(outputs):
            raise ModelError(f"{path} is not a text model of this version: {RETRAIN}.")
        if tuning.encoder != encoder.name:
            raise ModelError(f"{path} was tuned from {tuning.encoder}, not {encoder.name}: {RETRAIN}.")
        with loading(encoder.folder):
            model = onnx.load(encoder.graph)
        _add_changes(model.graph, tuning)
        self._encoder, self._head, self._bias = encoder, tuning.head, tuning.bias
        self._session = open_session(model.SerializeToString())
        self.trackers = tuning.trackers
        self.pooled = lru_cache(CACHED_PASSAGES)(self._pooled)

    def logits(self, turn: str, reply: str = "") -> Array:
        """For a turn, given the reply before it. With no turn, for that sentence of Heartsay's."""
        return np.asarray(self.pooled(turn, reply) @ self._head + self._bias)

    def _pooled(self, turn: str, reply: str) -> Array:
        """What the head reads: the mean of the states, and then their maximum."""
        tokens, own = paired(self._encoder, turn, reply)
        states = self._session.run(None, {"input_ids": np.array([tokens], np.int64)})[0][0, : own if turn else None]
        return np.concatenate([states.mean(axis=0), states.max(axis=0)])

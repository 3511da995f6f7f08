"""A low-rank adapter (LoRA) that tunes an embedded model for Heartsay's replies and facts.

It runs beside the frozen layers and is not merged into them, so each chat can turn it on or off, and a new adapter
needs no new conversion.
"""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from heartsay.errors import ModelError

SHIPPED = Path(__file__).with_name("adapter.npz")
STRENGTH = "adapter_strength"
"""The graph's input that turns the adapter on, with 1, or off, with 0."""


@dataclass(frozen=True)
class Adapter:
    """What tuning changed in one model."""

    model: str
    """The name of the model that it was tuned on."""
    layers: Mapping[str, tuple[NDArray[np.floating], NDArray[np.floating]]]
    """By the name of a graph node, `down` and `up`: the node's output gains `input @ down @ up`."""

    @classmethod
    def load(cls, path: Path) -> "Adapter":
        """Raises `ModelError` if the file is not an adapter."""
        try:
            with np.load(path, allow_pickle=False) as file:
                names = [name.removesuffix(":down") for name in file.files if name.endswith(":down")]
                return cls(str(file["model"]), {name: (file[f"{name}:down"], file[f"{name}:up"]) for name in names})
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ModelError(f"{path} is not an adapter: make one with `heartsay train replies`.") from error

    def save(self, path: Path) -> None:
        """Write it in half precision. An older file stays whole until the new one is."""
        arrays: dict[str, Any] = {"model": self.model}
        for name, (down, up) in self.layers.items():
            arrays |= {f"{name}:down": down.astype(np.float16), f"{name}:up": up.astype(np.float16)}
        partial = path.with_name(path.name + ".part")
        with partial.open("wb") as file:
            np.savez_compressed(file, **arrays)
        partial.replace(path)

    def graft(self, graph: onnx.GraphProto) -> None:
        """Add it to a decoder's graph. Raises `ValueError` if the graph lacks one of its layers."""
        if missing := self.layers.keys() - {node.name for node in graph.node}:
            raise ValueError(f"the adapter needs a layer called {min(missing)}")
        real = graph.output[0].type.tensor_type.elem_type
        graph.input.append(helper.make_tensor_value_info(STRENGTH, real, [1]))
        nodes = []
        for node in graph.node:
            nodes.append(node)
            if (name := node.name) not in self.layers:
                continue
            for part, weights in zip(("down", "up"), self.layers[name], strict=True):
                typed = weights.astype(helper.tensor_dtype_to_np_dtype(real))
                graph.initializer.append(numpy_helper.from_array(typed, f"{name}:{part}"))
            adapted, node.output[0] = node.output[0], f"{name}:frozen"
            nodes += [
                helper.make_node("MatMul", [node.input[0], f"{name}:down"], [f"{name}:narrow"]),
                helper.make_node("Mul", [f"{name}:narrow", STRENGTH], [f"{name}:scaled"]),
                helper.make_node("MatMul", [f"{name}:scaled", f"{name}:up"], [f"{name}:change"]),
                helper.make_node("Add", [node.output[0], f"{name}:change"], [adapted]),
            ]
        grafted = onnx.GraphProto(node=nodes)
        graph.ClearField("node")
        graph.MergeFrom(grafted)

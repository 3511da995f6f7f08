"""Builds an ONNX graph from a checkpoint, one tensor at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  (teaches NumPy the bfloat16 that most checkpoints are stored in)
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import safe_open

from heartsay.models.quantize import BLOCK, quantize

GRAPH, WEIGHTS = "model.onnx", "model.onnx.data"
MICROSOFT = "com.microsoft"
# A tensor that starts on a page boundary can be mapped into memory, and need not be read.
ALIGNMENT = 1 << 16


class Graph:
    """Nodes in memory, and weights straight to their file."""

    def __init__(self, source: Path, weights: BinaryIO, real: type[np.floating]) -> None:
        self._weights, self.real = weights, real
        self._files: dict[str, Path] = {}
        for file in source.glob("*.safetensors"):
            with safe_open(file, "numpy") as opened:
                self._files |= dict.fromkeys(opened.keys(), file)
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []

    def read(self, name: str, part: str = "weight") -> NDArray[np.floating]:
        # Opened anew each time: a mapping that stayed would keep every page that it had read.
        with safe_open(self._files[f"{name}.{part}"], "numpy") as opened:
            return np.asarray(opened.get_tensor(f"{name}.{part}"))

    def constant(self, name: str, *values: int) -> str:
        self.initializers.append(onnx.numpy_helper.from_array(np.array(values, np.int64), name))
        return name

    def store(self, name: str, array: NDArray[Any]) -> str:
        offset = self._weights.seek(-self._weights.tell() % ALIGNMENT, 1)
        self._weights.write(np.ascontiguousarray(array).data)
        tensor = TensorProto(name=name, dims=array.shape, data_type=helper.np_dtype_to_tensor_dtype(array.dtype))
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {"location": WEIGHTS, "offset": offset, "length": array.nbytes}.items():
            tensor.external_data.add(key=key, value=str(value))
        self.initializers.append(tensor)
        return name

    def add(self, kind: str, name: str, inputs: Sequence[str], more: Sequence[str] = (), **attributes: Any) -> str:
        """One node, whose first output has its name."""
        self.nodes.append(helper.make_node(kind, inputs, [name, *more], name, **attributes))
        return name

    def linear(self, name: str, value: str, parts: Sequence[str], bits: int = 4) -> str:
        """Several layers that read the same value become one, whose output is theirs side by side."""
        packed, scales = map(np.concatenate, zip(*(quantize(self.read(part), bits) for part in parts), strict=True))
        inputs = [value, self.store(f"{name}.packed", packed), self.store(f"{name}.scales", scales.astype(self.real))]
        shape = {"N": len(packed), "K": packed.shape[1] * BLOCK, "bits": bits, "block_size": BLOCK}
        # Level 4 multiplies in 8-bit integers.
        return self.add("MatMulNBits", name, inputs, domain=MICROSOFT, accuracy_level=4, **shape)

    def norm(self, name: str, value: str, epsilon: float) -> str:
        gain = self.store(f"{name}.weight", self.read(name).astype(self.real))
        return self.add("SimplifiedLayerNormalization", name, [value, gain], axis=-1, epsilon=epsilon, stash_type=1)

    def embedding(self, name: str) -> str:
        """The vectors of `input_ids`, from a table of 8 bits."""
        packed, scales = quantize(self.read(name), 8)
        table = [self.store("embed.packed", packed.reshape(len(packed), -1)), "input_ids"]
        table.append(self.store("embed.scales", scales.astype(self.real)))
        return self.add("GatherBlockQuantized", "embed", table, domain=MICROSOFT, bits=8, block_size=BLOCK)

    def model(self, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        whole = helper.make_graph(self.nodes, "model", inputs, outputs, self.initializers)
        return helper.make_model(whole, opset_imports=opsets, ir_version=10)

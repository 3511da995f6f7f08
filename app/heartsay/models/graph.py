"""Builds an ONNX graph from a checkpoint, one tensor at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  (teaches NumPy the bfloat16 that most checkpoints are stored in)
import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper
from safetensors import safe_open

from heartsay.models.quantize import BLOCK, quantize, quantize_rows, spreading

GRAPH, WEIGHTS = "model.onnx", "model.onnx.data"
MICROSOFT = "com.microsoft"
# A tensor that starts on a page boundary can be mapped into memory, and need not be read.
ALIGNMENT = 1 << 16
_STEP, _ZERO, _TINY = np.array(1 / 127, np.float32), np.array(128, np.uint8), np.array(1e-20, np.float32)


class Graph:
    """Nodes in memory, and weights straight to their file."""

    def __init__(self, source: Path, weights: BinaryIO) -> None:
        self._weights = weights
        self._files: dict[str, Path] = {}
        for file in source.glob("*.safetensors"):
            with safe_open(file, "numpy") as opened:
                self._files |= dict.fromkeys(opened.keys(), file)
        self._constants: dict[object, str] = {}
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []

    def read(self, name: str, part: str = "weight") -> NDArray[np.floating]:
        """One tensor of the checkpoint."""
        # Opened anew each time: a mapping that stayed would keep every page that it had read.
        with safe_open(self._files[f"{name}.{part}"], "numpy") as opened:
            return np.asarray(opened.get_tensor(f"{name}.{part}"))

    def store(self, name: str, array: NDArray[Any]) -> str:
        """Write a large tensor to the weights' file, and give its name."""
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

    def linear(self, name: str, value: str, parts: Sequence[str]) -> str:
        """Several layers that read the same value become one, whose output is theirs side by side."""
        packed, scales = map(np.concatenate, zip(*(quantize(self.read(part)) for part in parts), strict=True))
        inputs = [value, self.store(f"{name}.packed", packed), self.store(f"{name}.scales", scales.astype(np.float32))]
        shape = {"N": len(packed), "K": packed.shape[1] * BLOCK, "bits": 8, "block_size": BLOCK}
        # Level 4 multiplies in 8-bit integers.
        return self.add("MatMulNBits", name, inputs, domain=MICROSOFT, accuracy_level=4, **shape)

    def rounded(self, name: str, value: str, width: int) -> tuple[str, str]:
        """Each row of `value` as bytes, for `product`, and how large the row was."""
        rotation = spreading(width)
        runs = self.add("Reshape", f"{name}.runs", [value, self.constant([-1, len(rotation)])])
        turned = self.add("MatMul", f"{name}.turned", [runs, self.constant(rotation)])
        rows = self.add("Reshape", f"{name}.rows", [turned, self.constant([1, -1, width])])
        sizes = self.add("Abs", f"{name}.sizes", [rows])
        peak = self.add("ReduceMax", f"{name}.peak", [sizes, self.constant([-1])])
        peak = self.add("Max", f"{name}.size", [peak, self.constant(_TINY)])
        unit = self.add("Div", f"{name}.unit", [rows, peak])
        return self.add("QuantizeLinear", f"{name}.bytes", [unit, self.constant(_STEP), self.constant(_ZERO)]), peak

    def product(self, name: str, rounded: tuple[str, str], parts: Sequence[str]) -> str:
        """As `linear`, with one scale for each output. It reads a prompt over twice as fast as blocks do."""
        levels, scales = (np.hstack(each) for each in zip(*map(quantize_rows, map(self.read, parts)), strict=True))
        inputs = [rounded[0], self.store(f"{name}.levels", levels), self.constant(_STEP)]
        inputs += [self.store(f"{name}.scales", scales), self.constant(_ZERO)]
        unit = self.add("MatMulIntegerToFloat", f"{name}.of_unit", inputs, domain=MICROSOFT)
        return self.add("Mul", name, [unit, rounded[1]])

    def constant(self, values: ArrayLike) -> str:
        """The name of a small tensor, which is stored once however often it is used. Python's integers are int64."""
        array = np.asarray(values)
        key = (array.dtype, array.shape, array.tobytes())
        if key not in self._constants:
            self._constants[key] = f"constant.{len(self._constants)}"
            self.initializers.append(onnx.numpy_helper.from_array(array, self._constants[key]))
        return self._constants[key]

    def norm(self, name: str, value: str, epsilon: float) -> str:
        """RMS normalisation of `value`, with the checkpoint's gain of this name."""
        gain = self.store(f"{name}.weight", self.read(name).astype(np.float32))
        return self.add("SimplifiedLayerNormalization", name, [value, gain], axis=-1, epsilon=epsilon, stash_type=1)

    def embedding(self, name: str) -> str:
        """The vectors of `input_ids`, from a table of 8 bits."""
        packed, scales = quantize(self.read(name))
        table = [self.store("embed.packed", packed.reshape(len(packed), -1)), "input_ids"]
        table.append(self.store("embed.scales", scales.astype(np.float32)))
        return self.add("GatherBlockQuantized", "embed", table, domain=MICROSOFT, bits=8, block_size=BLOCK)

    def model(self, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]) -> onnx.ModelProto:
        """The finished model, whose weights stay in their file."""
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        whole = helper.make_graph(self.nodes, "model", inputs, outputs, self.initializers)
        return helper.make_model(whole, opset_imports=opsets, ir_version=10)

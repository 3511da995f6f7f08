"""The first layers of Whisper's encoder as an ONNX graph. CTranslate2 gives only the last layer."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

from heartsay_audio.emotion.weights import Weights

# Every Whisper has attention heads of this size.
_HEAD = 64


def encoder_graph(weights: Weights, layers: int) -> bytes:
    """Build a graph from `mel` (1, bands, 2 × frames) and `positions` (frames, width) to each layer's states.

    It computes in 32-bit floats: 8-bit activations are little faster here, and differ from one CPU to another.
    Raises `KeyError` if a weight is missing.
    """
    graph = _Graph(weights)
    x = graph.convolved(graph.convolved("mel", "conv1", stride=1), "conv2", stride=2)
    x = graph.op("Add", graph.op("Transpose", graph.op("Squeeze", x, graph.constant([0], np.int64))), "positions")
    states = []
    for at in range(layers):
        attention, feed = f"layer_{at}/self_attention", f"layer_{at}/ffn"
        mixed = graph.attended(graph.linear(graph.normed(x, attention), f"{attention}/linear_0"))
        x = graph.op("Add", x, graph.linear(mixed, f"{attention}/linear_1"))
        wide = graph.op("Gelu", graph.linear(graph.normed(x, feed), f"{feed}/linear_0"))
        x = graph.op("Add", x, graph.linear(wide, f"{feed}/linear_1"))
        states.append(x)
    inputs, outputs = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names]
        for names in (("mel", "positions"), states)
    )
    whole = helper.make_graph(graph.nodes, "whisper", inputs, outputs, graph.constants)
    model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    return bytes(model.SerializeToString())


class _Graph:
    """Nodes in the making. Each method adds some, and gives the name of their result."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, value: ArrayLike, kind: type[np.generic] = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, kind), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def convolved(self, x: str, layer: str, *, stride: int) -> str:
        kernel, bias = self.constant(self._transposed(layer).T), self.constant(self._weights[f"{layer}/bias"])
        return self.op("Gelu", self.op("Conv", x, kernel, bias, pads=[1, 1], strides=[stride]))

    def linear(self, x: str, layer: str) -> str:
        return self.op("Gemm", x, self.constant(self._transposed(layer)), self.constant(self._weights[f"{layer}/bias"]))

    def normed(self, x: str, layer: str) -> str:
        gamma, beta = (self.constant(self._weights[f"{layer}/layer_norm/{part}"]) for part in ("gamma", "beta"))
        return self.op("LayerNormalization", x, gamma, beta)

    def attended(self, x: str) -> str:
        """Self-attention, from each frame's query, key and value laid end to end."""
        split = self.op("Reshape", x, self.constant([0, 3, -1, _HEAD], np.int64))
        queries, keys, values = (self.op("Gather", split, self.constant(n, np.int64), axis=1) for n in range(3))
        queries = self.op("Transpose", self.op("Mul", queries, self.constant(_HEAD**-0.5)), perm=[1, 0, 2])
        shares = self.op("Softmax", self.op("MatMul", queries, self.op("Transpose", keys, perm=[1, 2, 0])))
        mixed = self.op("MatMul", shares, self.op("Transpose", values, perm=[1, 0, 2]))
        return self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), self.constant([0, -1], np.int64))

    def _transposed(self, layer: str) -> NDArray[Any]:
        """A layer's weights as floats, with the outputs on the last axis. Quantised ones have a scale for each."""
        return self._weights[f"{layer}/weight"].T / self._weights.get(f"{layer}/weight_scale", np.float32(1))

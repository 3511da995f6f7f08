"""Whisper's decoder as two ONNX graphs: one reads the encoder's states, and one reads any number of tokens."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from heartsay_audio.decoding.weights import Weights, quantised

# Every Whisper has attention heads of this size, and a width that is a multiple of the block.
HEAD = 64
_BLOCK = 128
# MatMulNBits' level for 8-bit activations, which is what CTranslate2's int8 computes with.
_INT8_ACTIVATIONS = 4


def layer_count(weights: Weights) -> int:
    return sum(name.endswith("/ffn/layer_norm/gamma") for name in weights)


class _Graph:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, rank: int, kind: int = onnx.TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def constant(self, value: ArrayLike, kind: type[np.generic] = np.float32) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value, kind), f"c{len(self._constants)}"))
        return self._constants[-1].name

    def several(self, count: int, kind: str, *inputs: str, **attributes: Any) -> list[str]:
        outputs = [f"n{len(self._nodes)}.{at}" for at in range(count)]
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.several(1, kind, *inputs, **attributes)[0]

    def linear(self, x: str, layer: str) -> str:
        rows, steps = quantised(self._weights, layer)
        size, width = rows.shape
        # The operator takes unsigned bytes around 128, and a scale for each block of a row.
        blocks = self.constant((rows.view(np.uint8) ^ 0x80).reshape(size, -1, _BLOCK), np.uint8)
        scales = self.constant(np.repeat(steps, width // _BLOCK))
        form = {"K": width, "N": size, "bits": 8, "block_size": _BLOCK, "accuracy_level": _INT8_ACTIVATIONS}
        y = self.op("MatMulNBits", x, blocks, scales, domain="com.microsoft", **form)
        bias = self._weights.get(f"{layer}/bias")
        return y if bias is None else self.op("Add", y, self.constant(bias))

    def normed(self, x: str, layer: str) -> str:
        gamma, beta = (self.constant(self._weights[f"{layer}layer_norm/{part}"]) for part in ("gamma", "beta"))
        return self.op("LayerNormalization", x, gamma, beta)

    def heads(self, x: str, *, keys: bool = False) -> str:
        """Rows as (head, row, HEAD), or keys as (head, HEAD, row)."""
        split = self.op("Reshape", x, self.constant([0, -1, HEAD], np.int64))
        return self.op("Transpose", split, perm=[1, 2, 0] if keys else [1, 0, 2])

    def attended(self, queries: str, keys: str, values: str, mask: str | None = None) -> str:
        scores = self.op("MatMul", self.heads(self.op("Mul", queries, self.constant(HEAD**-0.5))), keys)
        shares = self.op("Softmax", self.op("Add", scores, mask) if mask else scores)
        mixed = self.op("Transpose", self.op("MatMul", shares, values), perm=[1, 0, 2])
        return self.op("Reshape", mixed, self.constant([0, -1], np.int64))

    def finished(self, outputs: Sequence[str]) -> bytes:
        named = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "whisper", self._inputs, named, self._constants)
        versions = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=10).SerializeToString())


def audio_graph(weights: Weights) -> bytes:
    """From `states`, the keys and the values that each layer attends to."""
    graph, outputs = _Graph(weights), []
    states = graph.input("states", 2)
    for at in range(layer_count(weights)):
        both = graph.linear(states, f"layer_{at}/attention/linear_1")
        keys, values = graph.several(2, "Split", both, axis=1, num_outputs=2)
        outputs += [graph.heads(keys, keys=True), graph.heads(values)]
    return graph.finished(outputs)


def token_graph(weights: Weights) -> bytes:
    """From embedded `tokens`, the logits of the rows asked for, then each layer's keys and values so far."""
    graph, present = _Graph(weights), []
    x, mask = graph.input("tokens", 2), graph.input("mask", 2)
    for at in range(layer_count(weights)):
        own, audio, feed = (f"layer_{at}/{part}/" for part in ("self_attention", "attention", "ffn"))
        three = graph.linear(graph.normed(x, own), own + "linear_0")
        queries, keys, values = graph.several(3, "Split", three, axis=1, num_outputs=3)
        keys = graph.op("Concat", graph.input(f"past{2 * at}", 3), graph.heads(keys, keys=True), axis=2)
        values = graph.op("Concat", graph.input(f"past{2 * at + 1}", 3), graph.heads(values), axis=1)
        present += [keys, values]
        x = graph.op("Add", x, graph.linear(graph.attended(queries, keys, values, mask), own + "linear_1"))

        queries = graph.linear(graph.normed(x, audio), audio + "linear_0")
        heard = graph.attended(queries, graph.input(f"audio{2 * at}", 3), graph.input(f"audio{2 * at + 1}", 3))
        x = graph.op("Add", x, graph.linear(heard, audio + "linear_2"))

        wide = graph.op("Gelu", graph.linear(graph.normed(x, feed), feed + "linear_0"))
        x = graph.op("Add", x, graph.linear(wide, feed + "linear_1"))
    wanted = graph.op("Gather", x, graph.input("rows", 1, onnx.TensorProto.INT64))
    return graph.finished([graph.linear(graph.normed(wanted, ""), "projection"), *present])

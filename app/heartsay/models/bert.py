"""A BERT cross-encoder as an 8-bit ONNX graph, and the layer that MPNet shares with it."""

import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper

from heartsay.models.graph import GRAPH, MICROSOFT, WEIGHTS, Graph

# With weights of seven bits, no sum of two products overflows on a processor without VNNI.
LARGEST_WEIGHT = 63


class Layout(NamedTuple):
    """What a checkpoint calls the parts of a layer's attention, and what builds its linear layers."""

    qkv: Sequence[str]
    out: str
    norm: str
    dense: Callable[[Graph, str, str, Sequence[str]], str]


_INPUTS = ("input_ids", "token_type_ids")


def convert_cross_encoder(source: Path, out: Path) -> None:
    """Write the tokenizer, and a graph from one pair's `input_ids` and `token_type_ids` to its logit."""
    config = json.loads((source / "config.json").read_bytes())
    (out / "onnx").mkdir(parents=True)
    with (out / "onnx" / WEIGHTS).open("wb") as weights:
        graph = Graph(source, weights)
        hidden, qkv = _inputs(graph, config), [f"attention.self.{part}" for part in ("query", "key", "value")]
        layout = Layout(qkv, "attention.output.dense", "attention.output", _dense)
        for layer in range(config["num_hidden_layers"]):
            hidden = encoder_layer(graph, config, f"bert.encoder.layer.{layer}", hidden, layout)
        first = graph.add("Gather", "first", [hidden, graph.constant([0])], axis=1)
        pooled = graph.add("Tanh", "pooled", [_dense(graph, "pooler", first, ["bert.pooler.dense"])])
        logit = _dense(graph, "classifier", pooled, ["classifier"])
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in _INPUTS]
    outputs = [helper.make_tensor_value_info(logit, TensorProto.FLOAT, [1, 1, 1])]
    onnx.save(graph.model(inputs, outputs), out / "onnx" / GRAPH)
    shutil.copyfile(source / "tokenizer.json", out / "tokenizer.json")


def encoder_layer(graph: Graph, config: dict[str, Any], at: str, hidden: str, layout: Layout, bias: str = "") -> str:
    """One layer after `hidden`. `bias` names what is added to its attention scores."""
    qkv = layout.dense(graph, f"{at}.qkv", hidden, [f"{at}.{part}" for part in layout.qkv])
    parts = [f"{at}.{part}" for part in "qkv"]
    graph.add("Split", parts[0], [qkv], parts[1:], axis=2, num_outputs=3)
    heads = config["num_attention_heads"]
    attended = graph.add("MultiHeadAttention", f"{at}.mix", [*parts, "", "", bias], domain=MICROSOFT, num_heads=heads)
    mixed = layout.dense(graph, f"{at}.o", attended, [f"{at}.{layout.out}"])
    hidden = normed_sum(graph, config, f"{at}.{layout.norm}", hidden, mixed)
    inner = graph.add("Gelu", f"{at}.inner", [layout.dense(graph, f"{at}.up", hidden, [f"{at}.intermediate.dense"])])
    return normed_sum(
        graph, config, f"{at}.output", hidden, layout.dense(graph, f"{at}.down", inner, [f"{at}.output.dense"])
    )


def normed_sum(graph: Graph, config: dict[str, Any], at: str, one: str, other: str) -> str:
    """Two values added, and then the layer norm of that name."""
    total, name = graph.add("Add", f"{at}.sum", [one, other]), f"{at}.LayerNorm"
    weights = [graph.store(f"{name}.{part}", graph.read(name, part)) for part in ("weight", "bias")]
    return graph.add("LayerNormalization", name, [total, *weights], epsilon=config["layer_norm_eps"])


def _inputs(graph: Graph, config: dict[str, Any]) -> str:
    length = graph.add("Shape", "length", ["input_ids"], start=1)
    places = graph.store("positions", graph.read("bert.embeddings.position_embeddings"))
    placed = graph.add("Slice", "placed", [places, graph.constant([0]), length])
    sides = graph.store("sides", graph.read("bert.embeddings.token_type_embeddings"))
    marked = graph.add("Add", "marked", [graph.add("Gather", "sided", [sides, "token_type_ids"]), placed])
    return normed_sum(graph, config, "bert.embeddings", graph.embedding("bert.embeddings.word_embeddings"), marked)


def _dense(graph: Graph, name: str, value: str, parts: Sequence[str]) -> str:
    """One scale for each output, which is twice as fast as one for each block, and near enough for so small a model."""
    weights, bias = (np.concatenate([graph.read(each, part) for each in parts]) for part in ("weight", "bias"))
    scales = np.abs(weights).max(axis=1) / LARGEST_WEIGHT
    packed = graph.store(f"{name}.packed", np.rint(weights.T / scales).astype(np.int8))
    inputs = [value, packed, graph.store(f"{name}.scales", scales), "", graph.store(f"{name}.bias", bias)]
    return graph.add("DynamicQuantizeMatMul", name, inputs, domain=MICROSOFT)

"""An MPNet encoder as 8-bit ONNX graphs, from `input_ids` to a state for each token."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from heartsay.models.bert import Layout, encoder_layer, normed_sum
from heartsay.models.graph import GRAPH, WEIGHTS, Graph
from heartsay.text.encoder import MAX_TOKENS, WHOLE_GRAPH

# The layers above these serve the comparing of sentences. A linear head reads danger better without them.
LAYERS = 8
# MPNet counts positions from after its padding token, and tells distances apart up to this many tokens.
_FIRST_POSITION, _MAX_DISTANCE = 2, 128


def convert_mpnet(source: Path, out: Path) -> None:
    """Write the tokenizer and two graphs that share their weights: the lower layers, and all of them."""
    config = json.loads((source / "config.json").read_bytes())
    (out / "onnx").mkdir(parents=True)
    inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])]
    layout = Layout([f"attention.attn.{part}" for part in "qkv"], "attention.attn.o", "attention", _dense)
    depth = config["num_hidden_layers"]
    with (out / "onnx" / WEIGHTS).open("wb") as weights:
        graph = Graph(source, weights)
        hidden = _inputs(graph, config)
        for name, layers in ((GRAPH, range(min(LAYERS, depth))), (WHOLE_GRAPH, range(LAYERS, depth))):
            for layer in layers:
                hidden = encoder_layer(graph, config, f"encoder.layer.{layer}", hidden, layout, "bias")
            outputs = [helper.make_tensor_value_info(hidden, TensorProto.FLOAT, [1, "tokens", config["hidden_size"]])]
            onnx.save(graph.model(inputs, outputs), out / "onnx" / name)
    shutil.copyfile(source / "tokenizer.json", out / "tokenizer.json")


def _inputs(graph: Graph, config: dict[str, Any]) -> str:
    """The tokens' vectors, and what every layer's attention adds for the distance between two tokens."""
    length = graph.add("Shape", "length", ["input_ids"], start=1)
    table = graph.read("encoder.relative_attention_bias")
    distances = graph.store("distances", table[_buckets(len(table))].transpose(2, 0, 1)[None])
    square = graph.add("Concat", "square", [length, length], axis=0)
    graph.add("Slice", "bias", [distances, graph.constant([0, 0]), square, graph.constant([2, 3])])
    places = graph.store("positions", graph.read("embeddings.position_embeddings")[_FIRST_POSITION:][:MAX_TOKENS])
    placed = graph.add("Slice", "placed", [places, graph.constant([0]), length])
    return normed_sum(graph, config, "embeddings", graph.embedding("embeddings.word_embeddings"), placed)


def _buckets(count: int) -> NDArray[np.int64]:
    """For each query and key, the row of the bias: one for each short distance, then on a log scale, on either side."""
    side, exact = count // 2, count // 4
    ahead = np.arange(MAX_TOKENS) - np.arange(MAX_TOKENS)[:, None]
    distance = np.abs(ahead)
    scaled = np.log2(distance.clip(exact) / exact) / np.log2(_MAX_DISTANCE / exact) * (side - exact)
    far = (exact + scaled.astype(np.int64)).clip(max=side - 1)
    return np.asarray(side * (ahead > 0) + np.where(distance < exact, distance, far))


def _dense(graph: Graph, name: str, value: str, parts: Sequence[str]) -> str:
    bias = graph.store(f"{name}.bias", np.concatenate([graph.read(part, "bias") for part in parts]))
    return graph.add("Add", f"{name}.biased", [graph.linear(name, value, parts), bias])

"""A Llama-shaped LLM as an int8 ONNX graph, written one tensor at a time so that little memory is needed.

The folder has the layout of onnxruntime-genai's builder, which converts every other architecture.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from heartsay.models.graph import GRAPH, MICROSOFT, WEIGHTS, Graph
from heartsay.vocabulary import Progress

# The largest `llm.context_tokens`.
MAX_POSITIONS = 32768
_COPIED = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def read_config(source: Path) -> dict[str, Any]:
    """A checkpoint's configuration, with what it may leave out or name otherwise."""
    config: dict[str, Any] = json.loads((source / "config.json").read_bytes())
    return config | (config.get("rope_parameters") or {})


def is_llama_shaped(source: Path) -> bool:
    """Whether `convert_llama` knows everything that this checkpoint's configuration asks for."""
    config = read_config(source)
    extras = ("rope_scaling", "attention_bias", "mlp_bias", "use_sliding_window", "quantization_config")
    rotation = "rope_theta" in config and config.get("rope_type", "default") == "default"
    plain = rotation and not any(map(config.get, extras)) and config.get("hidden_act") == "silu"
    return plain and config.get("model_type") in ("llama", "smollm3")


def convert_llama(source: Path, out: Path, task: str, progress: Progress) -> None:
    """Convert the checkpoint in `source`."""
    config = read_config(source)
    config["head_dim"] = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    config.setdefault("num_key_value_heads", config["num_attention_heads"])
    layers = config["num_hidden_layers"]
    out.mkdir(parents=True)
    with (out / WEIGHTS).open("wb") as weights:
        graph = Graph(source, weights)
        hidden = _inputs(graph, config)
        for layer in range(layers):
            hidden = _layer(graph, config, layer, hidden)
            progress(task, layer + 1, layers + 1)
        scored = graph.add("Gather", "scored", [hidden, graph.constant([-1])], axis=1)
        head = "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head"
        graph.product("logits", _normed(graph, config, "model.norm", scored), [head])
    onnx.save(_model(graph, config), out / GRAPH)
    (out / "genai_config.json").write_text(json.dumps(_layout(config), indent=1))
    for name in _COPIED:
        if (source / name).exists():
            shutil.copyfile(source / name, out / name)
    progress(task, layers + 1, layers + 1)


def _inputs(graph: Graph, config: dict[str, Any]) -> str:
    """The tokens' vectors, and the lengths and rotations that every layer's attention reads."""
    length = graph.add("ReduceSum", "length", ["attention_mask", graph.constant([1])], keepdims=0)
    graph.add("Cast", "last_position", [graph.add("Sub", "last", [length, graph.constant([1])])], to=TensorProto.INT32)
    width = graph.add("Shape", "width", ["attention_mask"], start=1)
    graph.add("Cast", "total_length", [graph.add("Squeeze", "total", [width])], to=TensorProto.INT32)
    rates = config["rope_theta"] ** -(np.arange(0, config["head_dim"], 2) / config["head_dim"])
    angles = np.outer(np.arange(MAX_POSITIONS), rates)
    graph.store("cos_cache", np.cos(angles).astype(np.float32))
    graph.store("sin_cache", np.sin(angles).astype(np.float32))
    return graph.embedding("model.embed_tokens")


def _layer(graph: Graph, config: dict[str, Any], layer: int, hidden: str) -> str:
    at = f"model.layers.{layer}"
    normed = _normed(graph, config, f"{at}.input_layernorm", hidden)
    qkv = graph.product(f"{at}.qkv", normed, [f"{at}.self_attn.{part}_proj" for part in "qkv"])
    # Despite its name, SmolLM3's list has 1 for a layer that rotates, and 0 for one that does not.
    rotates = config["no_rope_layers"][layer] if "no_rope_layers" in config else 1
    past, present = ([f"{time}.{layer}.{part}" for part in ("key", "value")] for time in ("past_key_values", "present"))
    attended = graph.add(
        "GroupQueryAttention",
        f"{at}.attention",
        [qkv, "", "", *past, "last_position", "total_length", *("cos_cache", "sin_cache") * rotates],
        present,
        domain=MICROSOFT,
        num_heads=config["num_attention_heads"],
        kv_num_heads=config["num_key_value_heads"],
        do_rotary=rotates,
    )
    heads = graph.rounded(attended, attended, config["num_attention_heads"] * config["head_dim"])
    hidden = graph.add("Add", f"{at}.middle", [hidden, graph.product(f"{at}.o", heads, [f"{at}.self_attn.o_proj"])])
    normed = _normed(graph, config, f"{at}.post_attention_layernorm", hidden)
    gate, up = (graph.product(f"{at}.{part}", normed, [f"{at}.mlp.{part}_proj"]) for part in ("gate", "up"))
    # With an alpha of 1, this is SiLU.
    opened = graph.add("QuickGelu", f"{at}.opened", [gate], domain=MICROSOFT, alpha=1.0)
    gated = graph.add("Mul", f"{at}.gated", [opened, up])
    down = graph.product(
        f"{at}.down", graph.rounded(gated, gated, config["intermediate_size"]), [f"{at}.mlp.down_proj"]
    )
    return graph.add("Add", f"{at}.out", [hidden, down])


def _normed(graph: Graph, config: dict[str, Any], name: str, hidden: str) -> tuple[str, str]:
    return graph.rounded(name, graph.norm(name, hidden, config["rms_norm_eps"]), config["hidden_size"])


def _model(graph: Graph, config: dict[str, Any]) -> onnx.ModelProto:
    real, value = TensorProto.FLOAT, helper.make_tensor_value_info

    def caches(time: str) -> list[onnx.ValueInfoProto]:
        shape = [1, config["num_key_value_heads"], time, config["head_dim"]]
        layers = range(config["num_hidden_layers"])
        return [value(f"{time}.{layer}.{part}", real, shape) for layer in layers for part in ("key", "value")]

    inputs = [
        value("input_ids", TensorProto.INT64, [1, "new"]),
        value("attention_mask", TensorProto.INT64, [1, "all"]),
        *caches("past_key_values"),
    ]
    outputs = [value("logits", real, [1, "rows", config["vocab_size"]]), *caches("present")]
    return graph.model(inputs, outputs)


def _layout(config: dict[str, Any]) -> dict[str, Any]:
    decoder = {
        "filename": GRAPH,
        "head_size": config["head_dim"],
        "num_hidden_layers": config["num_hidden_layers"],
        "num_key_value_heads": config["num_key_value_heads"],
        "inputs": {f"past_{part}_names": f"past_key_values.%d.{part}" for part in ("key", "value")},
        "outputs": {f"present_{part}_names": f"present.%d.{part}" for part in ("key", "value")},
    }
    return {"model": {"eos_token_id": config["eos_token_id"], "decoder": decoder}}

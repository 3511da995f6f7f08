"""A converted LLM in torch, frozen but for its adapter, and fast enough to tune on a CPU.

The weights are the converted graph's own, so the adapter also learns around their rounding. Both passes through a
frozen layer multiply in 8-bit integers, which a CPU does faster than in floats.
"""

from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from scipy.linalg import hadamard
from torch import Tensor, nn
from torch.nn import functional

from heartsay.errors import ModelError
from heartsay.models.graph import GRAPH
from heartsay.models.quantize import dequantize

PARTS, ADAPTED = ("qkv", "o", "gate", "up", "down"), ("qkv", "o", "down")
# Inputs are mixed in blocks of this many before they are rounded, so that one large value does not swamp the rest.
MIXED = 32
# Attention takes this many tokens at a time, and so skips most of what they may not see.
QUERIES = 128
_MIX = torch.tensor(hadamard(MIXED) / MIXED**0.5, dtype=torch.float32)

KeysAndValues = list[tuple[Tensor, Tensor]]


def _rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each row mixed and in 8 bits, and its scale. Mixing both sides of a product leaves it unchanged."""
    mixed = (rows.reshape(-1, MIXED) @ _MIX).view(rows.shape)
    scales = torch.maximum(mixed.amax(1, keepdim=True), -mixed.amin(1, keepdim=True)).clamp_(min=1e-20) / 127
    return mixed.div_(scales).round_().to(torch.int8), scales


def _times(values: Tensor, weights: tuple[Tensor, Tensor]) -> Tensor:
    levels, scales = _rounded(values)
    return torch._int_mm(levels, weights[0].T).float().mul_(scales).mul_(weights[1].T)


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, layer: "_Linear") -> Tensor:
        context.layer = layer
        return _times(values, layer.forwards)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _times(gradient, context.layer.backwards), None


class _Linear(nn.Module):
    def __init__(self, weights: Tensor, *, passes_gradient: bool, rank: int = 0) -> None:
        super().__init__()
        self.forwards = _rounded(weights)
        self.backwards = _rounded(weights.T.contiguous()) if passes_gradient else None
        outputs, inputs = weights.shape
        self.down = nn.Parameter(torch.randn(inputs, rank) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(rank, outputs))

    def forward(self, values: Tensor) -> Tensor:
        frozen: Tensor = _FrozenProduct.apply(values, self)  # type: ignore[no-untyped-call]
        return frozen.addmm_(values @ self.down, self.up) if len(self.up) else frozen


class FrozenLlm(nn.Module):
    """The model in a folder that `convert_llama` wrote, with an adapter of this rank on its top layers.

    Raises `ModelError` for any other graph.
    """

    def __init__(self, folder: Path, *, tuned_share: float, rank: int) -> None:
        super().__init__()
        self._folder, graph = folder, onnx.load(folder / GRAPH, load_external_data=False).graph
        self._stored = {each.name: each for each in graph.initializer}
        if "logits.packed" not in self._stored:
            raise ModelError(f"{folder} is not a Llama-shaped model: only those can be tuned.")
        self._nodes = {
            node.name: {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            for node in graph.node
        }
        self._layers = sum(node.op_type == "GroupQueryAttention" for node in graph.node)
        self._cos, self._sin = (torch.tensor(self._array(f"{part}_cache")).float() for part in ("cos", "sin"))
        self._gains = {
            name.removesuffix(".weight"): torch.tensor(self._array(name)).float()
            for name in self._stored
            if name.endswith(".weight")
        }
        self._embeddings = self._array("embed.packed"), self._array("embed.scales")
        self._head = _Linear(self._weights("logits"), passes_gradient=True)
        self._linears: dict[str, _Linear] = {}
        for layer in range(self._layers):
            tuned = layer >= self._layers * (1 - tuned_share)
            for part in PARTS:
                name, own_rank = f"model.layers.{layer}.{part}", rank * (tuned and part in ADAPTED)
                self._linears[name] = _Linear(self._weights(name), passes_gradient=tuned, rank=own_rank)

    @property
    def adapter(self) -> dict[str, tuple[Tensor, Tensor]]:
        """The weights to tune, as `Adapter.layers` names them."""
        return {name: (each.down, each.up) for name, each in self._linears.items() if len(each.up)}

    def forward(self, tokens: list[int], past: KeysAndValues) -> tuple[Tensor, KeysAndValues]:
        """The last states of `tokens`, which follow those of `past`, and the keys and values of both."""
        packed, scales = (each[tokens] for each in self._embeddings)
        hidden = torch.from_numpy(dequantize(packed.reshape(*scales.shape, -1), scales))
        present = []
        for layer in range(self._layers):
            at = f"model.layers.{layer}"
            qkv = self._linears[f"{at}.qkv"](self._norm(hidden, f"{at}.input_layernorm"))
            attended, read = self._attend(self._nodes[f"{at}.attention"], qkv, past[layer] if past else None)
            present.append(read)
            hidden = hidden + self._linears[f"{at}.o"](attended)
            normed = self._norm(hidden, f"{at}.post_attention_layernorm")
            gated = functional.silu(self._linears[f"{at}.gate"](normed)) * self._linears[f"{at}.up"](normed)
            hidden = hidden + self._linears[f"{at}.down"](gated)
        return hidden, present

    def logits(self, hidden: Tensor) -> Tensor:
        """For each of these last states, the scores of the next token."""
        scores: Tensor = self._head(self._norm(hidden, "model.norm"))
        return scores

    def _attend(
        self, node: dict[str, Any], qkv: Tensor, past: tuple[Tensor, Tensor] | None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        length, shared = len(qkv), node["kv_num_heads"]
        heads = qkv.view(length, node["num_heads"] + 2 * shared, -1).transpose(0, 1)
        query, key, value = torch.split(heads, [node["num_heads"], shared, shared])
        start = past[0].shape[1] if past else 0
        if node["do_rotary"]:
            query, key = self._rotated(query, start), self._rotated(key, start)
        if past:
            key, value = torch.cat([past[0], key], dim=1), torch.cat([past[1], value], dim=1)
        # Written out, as torch's own kernel takes three times as long on a CPU.
        groups = query.reshape(shared, -1, length, query.shape[2]) / query.shape[2] ** 0.5
        attended = []
        for at in range(0, length, QUERIES):
            block = groups[:, :, at : at + QUERIES]
            seen = start + at + block.shape[2]
            future = torch.full((block.shape[2], seen), -torch.inf).triu_(start + at + 1)
            scores = (block.flatten(1, 2) @ key[:, :seen].mT).unflatten(1, block.shape[1:3]) + future
            attended.append((scores.softmax(3).flatten(1, 2) @ value[:, :seen]).view(block.shape))
        return torch.cat(attended, dim=2).flatten(0, 1).transpose(0, 1).reshape(length, -1), (key, value)

    def _rotated(self, heads: Tensor, start: int) -> Tensor:
        cos, sin = (each[start : start + heads.shape[1]] for each in (self._cos, self._sin))
        first, second = heads.chunk(2, dim=2)
        return torch.cat([first * cos - second * sin, second * cos + first * sin], dim=2)

    def _norm(self, hidden: Tensor, name: str) -> Tensor:
        return functional.rms_norm(hidden, hidden.shape[1:], self._gains[name], self._nodes[name]["epsilon"])

    def _array(self, name: str) -> np.ndarray[Any, Any]:
        # Reading loads the bytes into the tensor, so a copy is read, and they can be freed.
        return onnx.numpy_helper.to_array(copy(self._stored[name]), str(self._folder))

    def _weights(self, name: str) -> Tensor:
        return torch.from_numpy(dequantize(self._array(f"{name}.packed"), self._array(f"{name}.scales")))

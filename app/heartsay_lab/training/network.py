"""The text model in torch, on the weights of the graph that will run it."""

from collections.abc import Sequence

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from heartsay.perception.labels import HEADS, OUTPUTS
from heartsay.text import Backbone, Tuning

RANK = 32
# The lowest layers stay as they are, which saves the backward pass through them.
FROZEN_LAYERS = 2
DROPOUT = 0.1
_MATRICES = ("qkv", "o", "up", "down")

Pair = tuple[list[int], int]
"""Word pieces, and how many of them are the turn's."""


class Network:
    """The graph of `heartsay.models.mpnet` for a batch, with low-rank changes and a head to learn."""

    def __init__(self, backbone: Backbone) -> None:
        graph = onnx.load(backbone.graph).graph
        self._name = backbone.name
        self._weights = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
        self._epsilon = next(each.f for node in graph.node for each in node.attribute if each.name == "epsilon")
        # Four times as fast where the processor has it, and far slower where it has not.
        self._real = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
        self._words = self._unpacked("embed")
        self._layers = [name.removesuffix(".qkv.bias") for name in self._weights if name.endswith(".qkv.bias")]
        names = [f"{layer}.{matrix}" for layer in self._layers for matrix in _MATRICES]
        self._matrices = {name: self._unpacked(name).to(self._real) for name in names}
        self.down, self.up = {}, {}
        for name in names[FROZEN_LAYERS * len(_MATRICES) :]:
            outputs, inputs = self._matrices[name].shape
            self.down[name] = (torch.randn(inputs, RANK) / (3 * inputs) ** 0.5).requires_grad_()
            self.up[name] = torch.zeros(RANK, outputs, requires_grad=True)
        self.head = torch.zeros(2 * self._words.shape[1], len(OUTPUTS), requires_grad=True)
        self.bias = torch.zeros(len(OUTPUTS))
        # Each act is rare, and the first steps need not be spent on learning that.
        self.bias[HEADS["act"]] = -4
        self.bias.requires_grad_()

    def tuning(self) -> Tuning:
        changes = {name: (down.detach().numpy(), self.up[name].detach().numpy()) for name, down in self.down.items()}
        return Tuning(self._name, OUTPUTS, changes, self.head.detach().numpy(), self.bias.detach().numpy())

    def logits(self, pairs: Sequence[Pair]) -> Tensor:
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(tokens) for tokens, _ in pairs], batch_first=True)
        width = ids.shape[1]
        place = torch.arange(width)
        lengths, own = torch.tensor([(len(tokens), own) for tokens, own in pairs]).T[..., None]
        bias = self._weights["distances"][..., :width, :width].masked_fill(
            (place >= lengths)[:, None, None], -torch.inf
        )
        hidden = self._norm(self._words[ids] + self._weights["positions"][:width], "embeddings")
        for layer in self._layers:
            hidden = self._layer(hidden, layer, bias)
        # A sentence of Heartsay's comes after an empty turn of two tokens, and is pooled whole.
        pooled = (place < torch.where(own > 2, own, lengths))[..., None]
        features = [(hidden * pooled).sum(1) / pooled.sum(1), hidden.masked_fill(~pooled, -torch.inf).amax(1)]
        return functional.dropout(torch.cat(features, 1), DROPOUT, torch.is_grad_enabled()) @ self.head + self.bias

    def _layer(self, hidden: Tensor, at: str, bias: Tensor) -> Tensor:
        qkv = torch.unflatten(self._linear(hidden, f"{at}.qkv"), 2, (3, bias.shape[1], -1))
        query, key, value = qkv.permute(2, 0, 3, 1, 4).float()
        attended = functional.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2)
        hidden = self._norm(hidden + self._linear(attended, f"{at}.o"), f"{at}.attention")
        inner = functional.gelu(self._linear(hidden, f"{at}.up"))
        return self._norm(hidden + self._linear(inner, f"{at}.down"), f"{at}.output")

    def _linear(self, values: Tensor, name: str) -> Tensor:
        rows = values.to(self._real).flatten(0, 1)
        result = functional.linear(rows, self._matrices[name], self._weights[f"{name}.bias"].to(self._real))
        if name in self.down:
            result = result.addmm_(rows @ self.down[name].to(self._real), self.up[name].to(self._real))
        return result.view(*values.shape[:2], -1)

    def _norm(self, values: Tensor, name: str) -> Tensor:
        gain, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(values, gain.shape, gain, bias, self._epsilon)

    def _unpacked(self, name: str) -> Tensor:
        scales, middle = self._weights[f"{name}.scales"], np.iinfo(np.int8).min
        return ((self._weights[f"{name}.packed"].view(*scales.shape, -1).float() + middle) * scales[..., None]).flatten(
            1
        )

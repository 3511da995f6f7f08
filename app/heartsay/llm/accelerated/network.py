"""A Llama-shaped LLM as a function of tensors. The weights have the names that transformers gives them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from heartsay_audio.accelerated.device import attend, hiding, precision

ARCHITECTURES = ("llama", "smollm3", "qwen2")


@dataclass(frozen=True)
class _Layer:
    attention_gain: Tensor
    qkv: Tensor
    qkv_bias: Tensor | None
    out: Tensor
    mlp_gain: Tensor
    gate_and_up: Tensor
    down: Tensor
    rotates: bool


def check_config(config: Mapping[str, Any]) -> None:
    """Raise `ValueError` if a checkpoint's configuration asks for anything that `LlamaNetwork` lacks."""
    if config.get("model_type") not in ARCHITECTURES:
        raise ValueError(f"its architecture is {config.get('model_type')}, and not one of {', '.join(ARCHITECTURES)}")
    rotation = _rotation(config)
    unknown = [
        name for name in ("attention_bias", "mlp_bias", "use_sliding_window", "quantization_config") if config.get(name)
    ]
    unknown += ["hidden_act"] * (config["hidden_act"] != "silu")
    unknown += ["rope_scaling"] * (rotation.get("rope_type", rotation.get("type")) not in (None, "default", "llama3"))
    if unknown:
        raise ValueError(f"its {unknown[0]} is not supported")


def _rotation(config: Mapping[str, Any]) -> dict[str, Any]:
    return {"rope_theta": config.get("rope_theta", 1e4)} | (
        config.get("rope_parameters") or config.get("rope_scaling") or {}
    )


def _rates(rotation: Mapping[str, Any], size: int) -> Tensor:
    """Radians for each position, for each pair of a head's channels."""
    rates: Tensor = rotation["rope_theta"] ** -(torch.arange(0, size, 2) / size)
    if rotation.get("rope_type") != "llama3":
        return rates
    # Llama 3 slows the pairs that turned only a few times within the context that it first learned.
    turns = rates * rotation["original_max_position_embeddings"] / (2 * math.pi)
    few, many = rotation["low_freq_factor"], rotation["high_freq_factor"]
    return torch.lerp(rates / rotation["factor"], rates, ((turns - few) / (many - few)).clamp(0, 1))


class LlamaNetwork:
    """A cache is (layers, slots, positions, 2 × key heads, head size): a position's keys, and then its values.

    Raises `ValueError` as `check_config` does.
    """

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Tensor], device: torch.device) -> None:
        check_config(config)
        self.device, self.dtype = device, precision(device)
        self._heads, self._epsilon = config["num_attention_heads"], config["rms_norm_eps"]
        self._key_heads = config.get("num_key_value_heads") or self._heads
        self._head_size = config.get("head_dim") or config["hidden_size"] // self._heads

        def read(*names: str, part: str = "weight") -> Tensor:
            """Several layers that read the same value become one."""
            tensors = [weights[f"{name}.{part}"].to(device, self.dtype) for name in names]
            return torch.cat(tensors) if tensors[1:] else tensors[0]

        def layer(number: int) -> _Layer:
            at = f"model.layers.{number}"
            qkv = [f"{at}.self_attn.{part}_proj" for part in "qkv"]
            return _Layer(
                read(f"{at}.input_layernorm"),
                read(*qkv),
                read(*qkv, part="bias") if config["model_type"] == "qwen2" else None,
                read(f"{at}.self_attn.o_proj"),
                read(f"{at}.post_attention_layernorm"),
                read(f"{at}.mlp.gate_proj", f"{at}.mlp.up_proj"),
                read(f"{at}.mlp.down_proj"),
                # Despite its name, SmolLM3's list has 1 for a layer that rotates, and 0 for one that does not.
                bool(config["no_rope_layers"][number]) if "no_rope_layers" in config else True,
            )

        self._table, self._gain = read("model.embed_tokens"), read("model.norm")
        self._head = (
            self._table if config.get("tie_word_embeddings", "lm_head.weight" not in weights) else read("lm_head")
        )
        self._layers = [layer(number) for number in range(config["num_hidden_layers"])]
        self._rates = _rates(_rotation(config), self._head_size).to(device)

    def cache_shape(self, slots: int, positions: int) -> tuple[int, ...]:
        """Layers, slots, positions, the heads of keys and of values, and a head's size."""
        return len(self._layers), slots, positions, 2 * self._key_heads, self._head_size

    def read(self, cache: Tensor, tokens: Tensor, places: Tensor, *, span: int) -> tuple[Tensor]:
        """Write (rows, tokens) to the cache, and give the logits that follow each row.

        A row's `places` are its slot, its first position, and the index of its last token. What comes after that one is
        padding, and is written where nothing counts yet. Only the first `span` positions are attended to.
        """
        rows, width = tokens.shape
        slots, starts, lasts = places.unbind(1)
        positions = (starts[:, None] + torch.arange(width, device=self.device)).clamp(max=cache.shape[2] - 1)
        angles = positions[:, :, None, None] * self._rates
        cos, sin = angles.cos().to(self.dtype), angles.sin().to(self.dtype)
        cos, sin = torch.cat([cos, cos], dim=3), torch.cat([-sin, sin], dim=3)
        # The heads that share a key are read as further positions of one head, so that no key is copied for each.
        group, rotated = self._heads // self._key_heads, self._heads + self._key_heads
        later = torch.arange(span, device=self.device) > positions[:, None, :, None]
        mask = hiding(later, self.dtype).repeat(1, 1, group, 1)
        hidden = functional.embedding(tokens, self._table)
        for layer, kept in zip(self._layers, cache, strict=True):
            heads = functional.linear(self._norm(hidden, layer.attention_gain), layer.qkv, layer.qkv_bias)
            heads = torch.unflatten(heads, 2, (-1, self._head_size))
            if layer.rotates:
                turning = heads[:, :, :rotated]
                swapped = turning.roll(self._head_size // 2, dims=3)
                turning.mul_(cos).addcmul_(swapped, sin)
            kept[slots[:, None], positions] = heads[:, :, self._heads :]
            keys, values = kept[slots, :span].transpose(1, 2).chunk(2, dim=1)
            queries = heads[:, :, : self._heads].transpose(1, 2).reshape(rows, self._key_heads, group * width, -1)
            attended = torch.unflatten(attend(queries, keys, values, mask), 2, (group, width)).permute(0, 3, 1, 2, 4)
            hidden = hidden + functional.linear(attended.flatten(2), layer.out)
            gate, up = functional.linear(self._norm(hidden, layer.mlp_gain), layer.gate_and_up).chunk(2, dim=2)
            hidden = hidden + functional.linear(functional.silu(gate) * up, layer.down)
        last = hidden[torch.arange(rows, device=self.device), lasts]
        return (functional.linear(self._norm(last, self._gain), self._head).float(),)

    def _norm(self, hidden: Tensor, gain: Tensor) -> Tensor:
        return functional.rms_norm(hidden, list(gain.shape), gain, self._epsilon)

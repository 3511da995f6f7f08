"""Whisper's encoder and decoder, as functions of tensors. The weights have the names that transformers gives them."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from heartsay_audio.accelerated.device import attend, hiding, precision


class WhisperNetwork:
    """A cache is (layers, rows, positions, 2 × width): each position's key, and then its value."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Tensor], device: torch.device) -> None:
        self.device, self.dtype = device, precision(device)
        self.width, self.layers, self.bands = config["d_model"], config["decoder_layers"], config["num_mel_bins"]
        self.most_frames, self.most_tokens = config["max_source_positions"], config["max_target_positions"]
        self._encoder_layers, self._heads = config["encoder_layers"], config["encoder_attention_heads"]
        names = [name for name in weights if name.startswith("model.")]
        self._weights = {name.removeprefix("model."): weights[name].to(device, self.dtype) for name in names}
        for at in [name.removesuffix(".k_proj.weight") for name in self._weights if name.endswith(".k_proj.weight")]:
            self._weights[f"{at}.k_proj.bias"] = torch.zeros_like(self._weights[f"{at}.v_proj.bias"])
            for part in ("weight", "bias"):
                self._weights[f"{at}.kv.{part}"] = torch.cat([self._weights.pop(f"{at}.{x}_proj.{part}") for x in "kv"])

    def cache(self, rows: int, positions: int) -> Tensor:
        return torch.zeros(self.layers, rows, positions, 2 * self.width, dtype=self.dtype, device=self.device)

    def encode(self, mel: Tensor, frames: Tensor) -> Tensor:
        """The states of (rows, bands, 2 × positions). Each row has its number of `frames`, and then zeros."""
        weights, hidden = self._weights, mel.to(self.dtype)
        for stride in (1, 2):
            at = f"encoder.conv{stride}"
            hidden = functional.gelu(
                functional.conv1d(hidden, weights[f"{at}.weight"], weights[f"{at}.bias"], stride, 1)
            )
        hidden = hidden.transpose(1, 2).contiguous() + weights["encoder.embed_positions.weight"][: hidden.shape[2]]
        mask = self._past(frames, hidden.shape[1])
        for layer in range(self._encoder_layers):
            at = f"encoder.layers.{layer}"
            normed = self._norm(f"{at}.self_attn_layer_norm", hidden)
            hidden = hidden + self._attention(
                f"{at}.self_attn", normed, self._linear(f"{at}.self_attn.kv", normed), mask
            )
            hidden = hidden + self._feed_forward(at, hidden)
        return self._norm("encoder.layer_norm", hidden)

    def listen(self, states: Tensor, heard: Tensor) -> None:
        """Fill the cache `heard` with what the decoder reads of the encoder's states."""
        states = states.to(self.dtype)
        for layer in range(self.layers):
            heard[layer].copy_(self._linear(f"decoder.layers.{layer}.encoder_attn.kv", states))

    def decode(self, tokens: Tensor, positions: Tensor, said: Tensor, heard: Tensor, frames: Tensor) -> Tensor:
        """The logits after (rows, tokens), which are written to the cache `said` at `positions`."""
        table = self._weights["decoder.embed_tokens.weight"]
        hidden = functional.embedding(tokens, table) + self._weights["decoder.embed_positions.weight"][positions]
        later = hiding(torch.arange(said.shape[2], device=self.device) > positions[:, None], self.dtype)[None, None]
        unheard = self._past(frames, heard.shape[2])
        for layer in range(self.layers):
            at = f"decoder.layers.{layer}"
            normed = self._norm(f"{at}.self_attn_layer_norm", hidden)
            said[layer].index_copy_(1, positions, self._linear(f"{at}.self_attn.kv", normed))
            hidden = hidden + self._attention(f"{at}.self_attn", normed, said[layer], later)
            normed = self._norm(f"{at}.encoder_attn_layer_norm", hidden)
            hidden = hidden + self._attention(f"{at}.encoder_attn", normed, heard[layer], unheard)
            hidden = hidden + self._feed_forward(at, hidden)
        return functional.linear(self._norm("decoder.layer_norm", hidden), table).float()

    def _past(self, frames: Tensor, size: int) -> Tensor:
        return hiding(torch.arange(size, device=self.device) >= frames[:, None], self.dtype)[:, None, None]

    def _attention(self, at: str, normed: Tensor, cached: Tensor, mask: Tensor) -> Tensor:
        parts = (self._linear(f"{at}.q_proj", normed), *cached.chunk(2, dim=2))
        queries, keys, values = (torch.unflatten(each, 2, (self._heads, -1)).transpose(1, 2) for each in parts)
        return self._linear(f"{at}.out_proj", attend(queries, keys, values, mask).transpose(1, 2).flatten(2))

    def _feed_forward(self, at: str, hidden: Tensor) -> Tensor:
        inner = self._linear(f"{at}.fc1", self._norm(f"{at}.final_layer_norm", hidden))
        return self._linear(f"{at}.fc2", functional.gelu(inner))

    def _linear(self, at: str, value: Tensor) -> Tensor:
        return functional.linear(value, self._weights[f"{at}.weight"], self._weights[f"{at}.bias"])

    def _norm(self, at: str, value: Tensor) -> Tensor:
        return functional.layer_norm(value, [self.width], self._weights[f"{at}.weight"], self._weights[f"{at}.bias"])

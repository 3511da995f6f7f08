"""Piper's network, VITS (Kim et al. 2021), as two functions of tensors: phonemes to sounds, and frames to audio.

Values are (1, channels, positions). A `mask` is 1 at the positions that count, and 0 at padding.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import count, takewhile

import torch
from torch import Tensor
from torch.nn import functional

# The durations' splines span this much on each side of zero, and no bin or slope of theirs is less than `_LEAST`.
_BOUND, _LEAST = 5.0, 1e-3
_LEAK = 0.1


class VitsNetwork:
    """`weights` have the names of Piper's checkpoints. `steps` has each convolution's dilation, or else its stride."""

    def __init__(self, weights: Mapping[str, Tensor], steps: Mapping[str, int], device: torch.device) -> None:
        self.device, self._steps = device, steps
        self._weights = {name: each.to(device, torch.float32) for name, each in weights.items()}

    def describe(self, phonemes: Tensor, mask: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Each phoneme's sound, as means and then log deviations, and the log of its length in frames."""
        table = self._weights["enc_p.emb.weight"]
        hidden = functional.embedding(phonemes, table).transpose(1, 2) * math.sqrt(table.shape[1])
        at = "enc_p.encoder"
        for layer in self._numbers(f"{at}.attn_layers.{{}}.conv_q"):
            attended = self._attention(f"{at}.attn_layers.{layer}", hidden, mask)
            hidden = self._norm(f"{at}.norm_layers_1.{layer}", hidden + attended)
            inner = self._conv(f"{at}.ffn_layers.{layer}.conv_1", hidden * mask).relu()
            hidden = hidden + self._conv(f"{at}.ffn_layers.{layer}.conv_2", inner * mask)
            hidden = self._norm(f"{at}.norm_layers_2.{layer}", hidden)
        return self._conv("enc_p.proj", hidden), self._log_lengths(hidden, mask, noise)

    def render(self, sounds: Tensor, mask: Tensor, noise: Tensor) -> tuple[Tensor]:
        """The audio of frames that each hold their phoneme's sound."""
        means, deviations = sounds.chunk(2, dim=1)
        latent = means + noise * deviations.exp()
        for flow in (6, 4, 2, 0):
            kept, moved = latent.flip(1).chunk(2, dim=1)
            latent = torch.cat([kept, moved - self._shift(f"flow.flows.{flow}", kept, mask)], dim=1)
        signal, stages = self._conv("dec.conv_pre", latent * mask), list(self._numbers("dec.ups.{}"))
        blocks = len({name.split(".")[2] for name in self._steps if name.startswith("dec.resblocks.")}) // len(stages)
        for stage in stages:
            at = f"dec.ups.{stage}"
            weight, bias, stride = self._weights[f"{at}.weight"], self._weights[f"{at}.bias"], self._steps[at]
            active = functional.leaky_relu(signal, _LEAK) * mask
            signal = functional.conv_transpose1d(active, weight, bias, stride, (weight.shape[2] - stride) // 2)
            mask = mask[..., None].expand(-1, -1, -1, stride).flatten(2)
            parts = [self._residual(f"dec.resblocks.{stage * blocks + each}", signal, mask) for each in range(blocks)]
            signal = torch.stack(parts).mean(0)
        return (self._conv("dec.conv_post", functional.leaky_relu(signal) * mask).tanh(),)

    def _attention(self, at: str, hidden: Tensor, mask: Tensor) -> Tensor:
        """Besides its own key and value, a near neighbour has those that were learned for its distance."""
        near_keys, near_values = (self._weights[f"{at}.emb_rel_{part}"][0] for part in "kv")
        (span, width), size = near_keys.shape, hidden.shape[2]
        queries, keys, values = (self._conv(f"{at}.conv_{x}", hidden).reshape(-1, width, size).mT for x in "qkv")
        queries = queries / math.sqrt(width)
        places, distances = (torch.arange(each, device=self.device) for each in (size, span))
        distance = places - places[:, None] + span // 2
        scores = queries @ keys.mT + _picked(queries @ near_keys.T, distance)
        shares = scores.masked_fill(mask == 0, -torch.inf).softmax(2)
        attended = shares @ values + _picked(shares, places[:, None] + distances - span // 2) @ near_values
        return self._conv(f"{at}.conv_o", attended.mT.reshape(1, -1, size))

    def _log_lengths(self, hidden: Tensor, mask: Tensor, noise: Tensor) -> Tensor:
        context = self._conv("dp.proj", self._separable("dp.convs", self._conv("dp.pre", hidden), mask))
        for flow in (7, 5, 3):
            at, (kept, moved) = f"dp.flows.{flow}", noise.flip(1).chunk(2, dim=1)
            knots = self._conv(
                f"{at}.proj", self._separable(f"{at}.convs", self._conv(f"{at}.pre", kept) + context, mask)
            )
            noise = torch.cat([kept, _unbent(moved, knots, context.shape[1])], dim=1)
        return ((noise.flip(1) - self._weights["dp.flows.0.m"]) / self._weights["dp.flows.0.logs"].exp())[0, 0]

    def _separable(self, at: str, hidden: Tensor, mask: Tensor) -> Tensor:
        for layer in self._numbers(f"{at}.convs_sep.{{}}"):
            inner = self._norm(f"{at}.norms_1.{layer}", self._conv(f"{at}.convs_sep.{layer}", hidden * mask))
            inner = self._norm(f"{at}.norms_2.{layer}", self._conv(f"{at}.convs_1x1.{layer}", functional.gelu(inner)))
            hidden = hidden + functional.gelu(inner)
        return hidden

    def _shift(self, at: str, kept: Tensor, mask: Tensor) -> Tensor:
        hidden = self._conv(f"{at}.pre", kept)
        total, width = torch.zeros_like(hidden), hidden.shape[1]
        for layer in self._numbers(f"{at}.enc.in_layers.{{}}"):
            value, gate = self._conv(f"{at}.enc.in_layers.{layer}", hidden * mask).chunk(2, dim=1)
            # The first half goes on to the next layer, and the second to the total. The last layer has only that one.
            both = self._conv(f"{at}.enc.res_skip_layers.{layer}", value.tanh() * gate.sigmoid())
            hidden, total = hidden + both[:, :width], total + both[:, -width:]
        return self._conv(f"{at}.post", total)

    def _residual(self, at: str, signal: Tensor, mask: Tensor) -> Tensor:
        """Each step is one convolution, or two in a voice of high quality."""
        parts = ("convs",) if f"{at}.convs.0" in self._steps else ("convs1", "convs2")
        for step in self._numbers(f"{at}.{parts[0]}.{{}}"):
            inner = signal
            for part in parts:
                inner = self._conv(f"{at}.{part}.{step}", functional.leaky_relu(inner, _LEAK) * mask)
            signal = signal + inner
        return signal

    def _numbers(self, pattern: str) -> Iterator[int]:
        """From 0, for as long as there is a convolution of that name."""
        return takewhile(lambda number: pattern.format(number) in self._steps, count())

    def _conv(self, at: str, value: Tensor) -> Tensor:
        weight, bias, dilation = self._weights[f"{at}.weight"], self._weights.get(f"{at}.bias"), self._steps[at]
        groups = value.shape[1] // weight.shape[1]
        return functional.conv1d(value, weight, bias, 1, dilation * (weight.shape[2] // 2), dilation, groups)

    def _norm(self, at: str, value: Tensor) -> Tensor:
        gain, bias = self._weights[f"{at}.gamma"], self._weights[f"{at}.beta"]
        return functional.layer_norm(value.mT, gain.shape, gain, bias).mT


def _picked(values: Tensor, columns: Tensor) -> Tensor:
    """For each head, each row's values at that row's `columns`, and zero for a column that is not there."""
    inside = columns.clamp(0, values.shape[2] - 1)
    return values.gather(2, inside.expand(len(values), -1, -1)) * (inside == columns)


def _unbent(value: Tensor, knots: Tensor, width: int) -> Tensor:
    """The inverse of a rational-quadratic spline (Durkan et al. 2019, Eq. 6 to 8), and outside it the identity."""
    bins = (knots.shape[1] + 1) // 3
    across, up, inner_slopes = torch.split(knots, [bins, bins, bins - 1], dim=1)

    def edges(raw: Tensor) -> Tensor:
        shares = _LEAST + (1 - _LEAST * bins) * (raw / math.sqrt(width)).softmax(1)
        return functional.pad(shares.cumsum(1), (0, 0, 1, 0)) * 2 * _BOUND - _BOUND

    xs, ys, y = edges(across), edges(up), value.clamp(-_BOUND, _BOUND)
    slopes = functional.pad(_LEAST + functional.softplus(inner_slopes), (0, 0, 1, 1), value=1.0)
    at = (y >= ys[:, 1:-1]).sum(1, keepdim=True)
    (x0, x1), (y0, y1), (d0, d1) = ((each.gather(1, at), each.gather(1, at + 1)) for each in (xs, ys, slopes))
    secant = (y1 - y0) / (x1 - x0)
    bend = (y - y0) * (d0 + d1 - 2 * secant)
    a, b, c = (y1 - y0) * (secant - d0) + bend, (y1 - y0) * d0 - bend, secant * (y0 - y)
    share = 2 * c / (-b - (b * b - 4 * a * c).clamp(min=0).sqrt())
    return torch.where(value.abs() <= _BOUND, x0 + share * (x1 - x0), value)

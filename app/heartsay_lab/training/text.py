"""Fine-tunes the text encoder and all of its heads at once."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from scipy.special import softmax
from torch import Tensor
from torch.nn import functional

from heartsay.perception import FAMILY_OF, LABELS
from heartsay.perception.labels import HEADS, OUTPUTS
from heartsay.text import TextEncoder, Tuning
from heartsay.text.tuned import named_weights, paired
from heartsay.vocabulary import FAMILIES, Intent, Progress, no_progress
from heartsay_lab.training.corpora import Comment, goemotions
from heartsay_lab.training.metrics import Prediction, macro_f1
from heartsay_lab.training.output import prepare
from heartsay_lab.training.resuming import Checkpoint, schedule
from heartsay_lab.training.rows import Row, ordinary_talk, training_passes

BATCH = 32
# Rows are sorted by length within this many batches, so that little is padding.
POOL = 40
LEARNING_RATES = (2e-4, 1.5e-4, 1.2e-4)
"""The peak of each pass."""
# The heads start from nothing, and learn this many times as fast.
HEAD_PACE = 10
# The word vectors and the lowest layers stay as they are, which saves time and most of the file.
FROZEN_LAYERS = 1
HEAD_SIZE = 32
DROPOUT = 0.1
LOSSES = {"label": 0.3, "strength": 0.5}
"""By head, where it is not 1."""
# The last pass also shows, this often, each ordinary turn whose labels the model gives under this chance.
MISREAD_SHOWINGS, MISREAD_UNDER = 2, 0.9
# Small talk and listening are most of the examples, and would take too many turns from the other intents.
RARE_INTENT_LIFT = 1.0
_RARE_INTENTS = [OUTPUTS.index(f"intent:{each}") for each in set(Intent) - {Intent.CASUAL, Intent.LISTENING_FIRST}]
_INDEPENDENT = ("strength", "act", "fault", "major")
_STRANGERS = torch.tensor([[FAMILY_OF[one] != FAMILY_OF[other] for other in LABELS] for one in LABELS])

Pair = tuple[list[int], int]


class _Bert:
    """The encoder's ONNX graph in torch, on that graph's own weights, with the head."""

    def __init__(self, encoder: TextEncoder) -> None:
        stored = named_weights(onnx.load(encoder.graph).graph)
        self._start = {name: torch.tensor(onnx.numpy_helper.to_array(each)) for name, each in stored.items()}
        self._layers = sum(name.endswith("intermediate.dense.bias") for name in stored)
        tuned = tuple(f"encoder.layer.{layer}." for layer in range(FROZEN_LAYERS, self._layers))
        self.tuned = {
            name: each.clone().requires_grad_() for name, each in self._start.items() if name.startswith(tuned)
        }
        self._weights = self._start | self.tuned
        self.head = torch.zeros(2 * encoder.dimension, len(OUTPUTS), requires_grad=True)
        self.bias = torch.zeros(len(OUTPUTS))
        # Each act is rare, and the first steps need not be spent on learning that.
        self.bias[HEADS["act"]] = -4
        self.bias.requires_grad_()

    def changes(self) -> dict[str, Any]:
        return {name: (each.detach() - self._start[name]).numpy() for name, each in self.tuned.items()}

    def logits(self, pairs: Sequence[Pair]) -> Tensor:
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(tokens) for tokens, _ in pairs], batch_first=True)
        place = torch.arange(ids.shape[1])
        lengths, own = torch.tensor([(len(tokens), own) for tokens, own in pairs]).T[..., None]
        indexes = {"word": ids, "position": place, "token_type": (place >= own).long()}
        word, position, kind = (
            self._weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in indexes.items()
        )
        hidden = self._norm(word + position + kind, "embeddings")
        for layer in range(self._layers):
            hidden = self._layer(hidden, f"encoder.layer.{layer}", (place < lengths)[:, None, None])
        # A sentence of Heartsay's comes after an empty turn of two tokens, and is pooled whole.
        pooled = (place < torch.where(own > 2, own, lengths))[..., None]
        features = [(hidden * pooled).sum(1) / pooled.sum(1), hidden.masked_fill(~pooled, -torch.inf).amax(1)]
        return functional.dropout(torch.cat(features, 1), DROPOUT, torch.is_grad_enabled()) @ self.head + self.bias

    def _layer(self, hidden: Tensor, at: str, visible: Tensor) -> Tensor:
        query, key, value = (
            torch.unflatten(self._linear(hidden, f"{at}.attention.self.{part}"), 2, (-1, HEAD_SIZE)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(query, key, value, visible).transpose(1, 2).flatten(2)
        hidden = self._norm(hidden + self._linear(attended, f"{at}.attention.output.dense"), f"{at}.attention.output")
        inner = functional.gelu(self._linear(hidden, f"{at}.intermediate.dense"))
        return self._norm(hidden + self._linear(inner, f"{at}.output.dense"), f"{at}.output")

    def _linear(self, values: Tensor, name: str) -> Tensor:
        return functional.linear(values, self._weights[f"{name}.weight"].T, self._weights[f"{name}.bias"])

    def _norm(self, values: Tensor, name: str) -> Tensor:
        gain, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(values, gain.shape, gain, bias, 1e-12)


def train_text(
    data: Path, out: Path, encoder: TextEncoder, *, cache: Path, progress: Progress = no_progress
) -> dict[str, Any]:
    """Write the tuning to the file `out`, and return its macro-F1 on GoEmotions dev. A stopped run resumes."""
    passes, dev = training_passes(data), goemotions(data, "dev")
    prepare(out)
    torch.manual_seed(0)
    bert = _Bert(encoder)
    for done, rows in enumerate(passes):
        if done == len(passes) - 1:
            rows += _misread(bert, ordinary_talk(data), encoder, progress) * MISREAD_SHOWINGS
        recipe = (passes[: done + 1], encoder.name, BATCH, LEARNING_RATES[: done + 1], FROZEN_LAYERS, LOSSES)
        _fit(bert, rows, encoder, LEARNING_RATES[done], partial(Checkpoint, cache, recipe), progress)
    f1 = _calibrate(bert, [paired(encoder, each.text, "") for each in dev], dev)
    bert.bias.data[_RARE_INTENTS] += RARE_INTENT_LIFT
    Tuning(encoder.name, OUTPUTS, bert.changes(), bert.head.detach().numpy(), bert.bias.detach().numpy()).save(out)
    return {"training_texts": len({(row.turn, row.reply) for rows in passes for row in rows}), "dev_macro_f1": f1}


@torch.no_grad()
def _misread(bert: _Bert, rows: Sequence[Row], encoder: TextEncoder, progress: Progress) -> list[Row]:
    pairs, (targets, weights) = [paired(encoder, row.turn, row.reply) for row in rows], _targets(rows)
    batches, found = _batches(pairs), []
    for done, batch in enumerate(batches, 1):
        chances = (-_losses(bert.logits([pairs[at] for at in batch]), targets[batch], weights[batch])).exp()
        found += [rows[at] for at, chance in zip(batch, chances, strict=True) if chance < MISREAD_UNDER]
        progress("Finding what it misreads", done, len(batches))
    return found


def _fit(
    bert: _Bert,
    rows: Sequence[Row],
    encoder: TextEncoder,
    rate: float,
    checkpoint_of: Callable[[Sequence[Tensor], torch.optim.Optimizer], Checkpoint],
    progress: Progress,
) -> None:
    """One pass over the rows."""
    pairs = [paired(encoder, row.turn, row.reply) for row in rows]
    groups: list[dict[str, Any]] = [
        {"params": list(bert.tuned.values())},
        {"params": [bert.head, bert.bias], "pace": HEAD_PACE},
    ]
    optimizer = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)
    batches, (targets, weights) = _batches(pairs), _targets(rows)
    checkpoint = checkpoint_of([*bert.tuned.values(), bert.head, bert.bias], optimizer)
    for step in range(checkpoint.restore(), len(batches)):
        batch = batches[step]
        torch.manual_seed(step)  # so that a resumed run drops out what an unbroken one does
        loss = _losses(bert.logits([pairs[at] for at in batch]), targets[batch], weights[batch]).mean()
        schedule(optimizer, loss, rate, (step + 1) / (len(batches) + 1))
        checkpoint.keep(step + 1, now=step + 1 == len(batches))
        progress("Tuning the text encoder", step + 1, len(batches))


def _batches(pairs: Sequence[Pair]) -> list[list[int]]:
    chooser = random.Random(0)
    order = chooser.sample(range(len(pairs)), len(pairs))
    batches = []
    for start in range(0, len(order), POOL * BATCH):
        pool = sorted(order[start : start + POOL * BATCH], key=lambda at: len(pairs[at][0]))
        batches += [pool[at : at + BATCH] for at in range(0, len(pool), BATCH)]
    return chooser.sample(batches, len(batches))


def _targets(rows: Sequence[Row]) -> tuple[Tensor, Tensor]:
    """For each row and output, its value and how much that counts: 0 where it is not known."""
    targets, weights = np.zeros((2, len(rows), len(OUTPUTS)), np.float32)
    column = {name: at for at, name in enumerate(OUTPUTS)}
    for at, row in enumerate(rows):
        for head, known in row.targets.items():
            columns = [column[f"{head}:{name}"] for name in known]
            targets[at, columns], weights[at, columns] = (
                list(known.values()),
                LOSSES.get(head, 1) * row.weights.get(head, 1),
            )
    return torch.from_numpy(targets), torch.from_numpy(weights)


def _losses(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    losses = []
    for head, columns in HEADS.items():
        own, wanted = logits[:, columns], targets[:, columns]
        if head in _INDEPENDENT:
            losses.append(functional.binary_cross_entropy_with_logits(own, wanted, reduction="none"))
        elif head == "label":  # a finer label competes only with the others of its family
            losses.append(-wanted * (own - own[:, None, :].masked_fill(_STRANGERS, -torch.inf).logsumexp(dim=2)))
        else:
            losses.append(-wanted * own.log_softmax(dim=1))
    return (torch.cat(losses, dim=1) * weights).sum(dim=1)


@torch.no_grad()
def _calibrate(bert: _Bert, pairs: Sequence[Pair], dev: Sequence[Comment]) -> float:
    """Fold two numbers, chosen on the dev comments, into the family outputs, and give the macro-F1.

    The first lifts or lowers rare families for the best macro-F1. The second is the temperature of least log loss.
    """
    logits = np.zeros((len(dev), len(FAMILIES)))
    for batch in _batches(pairs):
        logits[batch] = bert.logits([pairs[at] for at in batch])[:, HEADS["family"]].numpy()
    truth = np.array([[family in each.families for family in FAMILIES] for each in dev])
    rarity = -np.log((truth.sum(axis=0) + 1) / len(dev))

    def f1(lift: float) -> float:
        chosen = (logits + lift * rarity).argmax(axis=1)
        return macro_f1([Prediction("", each.families, FAMILIES[i]) for each, i in zip(dev, chosen, strict=True)])

    lift = max(np.linspace(-0.3, 0.4, 8), key=f1)
    lifted = logits + lift * rarity
    scale = max(np.linspace(0.5, 1.5, 21), key=lambda s: np.log((softmax(s * lifted, axis=1) * truth).sum(1)).sum())
    bert.head[:, HEADS["family"]] *= scale
    bert.bias[HEADS["family"]] = scale * (bert.bias[HEADS["family"]] + torch.from_numpy(lift * rarity).float())
    return f1(lift)

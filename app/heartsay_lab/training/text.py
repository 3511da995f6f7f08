"""Fine-tunes the text encoder and all of its heads at once."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor
from torch.nn import functional

from heartsay.perception import FAMILY_OF, LABELS
from heartsay.perception.labels import HEADS, OUTPUTS
from heartsay.perception.tracker import tracker_features
from heartsay.text import Backbone, TunedEncoder, Tuning
from heartsay.text.tuned import paired
from heartsay.vocabulary import FAMILIES, Intent, Progress, no_progress
from heartsay_lab.training.corpora import Comment, goemotions
from heartsay_lab.training.metrics import Prediction, macro_f1
from heartsay_lab.training.midstream import midstream_pass, ordinary_pieces
from heartsay_lab.training.network import FROZEN_LAYERS, RANK, Network, Pair
from heartsay_lab.training.output import prepare
from heartsay_lab.training.resuming import Checkpoint, schedule
from heartsay_lab.training.rows import Row, alarm_pass, ordinary_talk, training_passes
from heartsay_lab.training.tracker import EARLY_EPOCHS, early_visits, train_tracker, training_visits

BATCH = 32
# Rows are sorted by length within this many batches, so that little is padding.
POOL = 40
LEARNING_RATES = (5e-4, 4e-4)
"""The peak of each pass."""
ALARM_RATE, MIDSTREAM_RATE = 1.5e-4, 2.5e-4
# A short third pass shows the ordinary turns in which the model sees this chance of danger, among the first so many.
ALARM_FROM, SEARCHED_TURNS = 0.1, 22_000
# What starts from nothing learns this many times as fast.
UP_PACE, HEAD_PACE = 4, 3
LOSSES = {"label": 0.5, "strength": 0.5}
"""By head, where it is not 1."""
# Small talk and listening are most of the examples, and would take too many turns from the other intents.
RARE_INTENT_LIFT = 1.0
_RARE_INTENTS = [OUTPUTS.index(f"intent:{each}") for each in set(Intent) - {Intent.CASUAL, Intent.LISTENING_FIRST}]
_NOT_DANGER = [at for at, name in enumerate(OUTPUTS) if not name.startswith("danger:")]
_INDEPENDENT = ("strength", "act", "fault", "major")
_STRANGERS = torch.tensor([[FAMILY_OF[one] != FAMILY_OF[other] for other in LABELS] for one in LABELS])


def train_text(
    data: Path, out: Path, backbone: Backbone, *, cache: Path, progress: Progress = no_progress
) -> dict[str, Any]:
    """Write the tuning to the file `out`, and return its macro-F1 on GoEmotions dev. A stopped run resumes."""
    passes, dev = training_passes(data), goemotions(data, "dev")
    prepare(out)
    torch.manual_seed(0)
    network = Network(backbone)
    first = (passes[0], backbone.name, BATCH, LEARNING_RATES[0], RANK, FROZEN_LAYERS, LOSSES)
    second = (*first, passes[1], backbone.name, BATCH, LEARNING_RATES[1], RANK, FROZEN_LAYERS, LOSSES)
    _fit(network, passes[0], backbone, LEARNING_RATES[0], partial(Checkpoint, cache, first), progress)
    with _halfway(network):
        _fit(network, passes[1], backbone, LEARNING_RATES[1], partial(Checkpoint, cache, second), progress)
    third = alarm_pass(passes[0], _false_alarms(network, ordinary_talk(data), backbone, progress))
    with _halfway(network):
        _fit(network, third, backbone, ALARM_RATE, partial(Checkpoint, cache, (second, third, ALARM_RATE)), progress)
    f1 = _calibrate(network, [paired(backbone, each.text, "") for each in dev], dev)
    network.bias.data[_RARE_INTENTS] += RARE_INTENT_LIFT
    tune_danger(network, passes[0], backbone, cache, progress)
    with_trackers(network.tuning(), backbone, data, progress).save(out)
    return {"training_texts": len({(row.turn, row.reply) for rows in passes for row in rows}), "dev_macro_f1": f1}


def with_trackers(tuning: Tuning, backbone: Backbone, data: Path, progress: Progress) -> Tuning:
    """The tuning, with trackers that are trained on its states as the product computes them."""
    with TemporaryDirectory() as folder:
        tuning.save(path := Path(folder, "text.npz"))
        features = lru_cache(None)(partial(tracker_features, TunedEncoder(backbone, path, OUTPUTS)))
    visits = training_visits(data)
    danger = train_tracker(visits, features, progress)
    early = train_tracker(early_visits(visits), features, progress, EARLY_EPOCHS)
    return replace(tuning, trackers={"danger": asdict(danger), "early": asdict(early)})


def tune_danger(network: Network, first: Sequence[Row], backbone: Backbone, cache: Path, progress: Progress) -> None:
    """A pass over turns from the middle of conversations, which holds every output but danger where it is."""
    pieces = ordinary_pieces()
    rows = midstream_pass(first, pieces, _false_alarms(network, pieces, backbone, progress))
    rows = [Row(row.turn, row.reply, {"danger": row.targets.get("danger", {})}) for row in rows]
    held = _logits(network, [paired(backbone, row.turn, row.reply) for row in rows])
    _fit(network, rows, backbone, MIDSTREAM_RATE, partial(Checkpoint, cache, (first, rows)), progress, held)


@torch.no_grad()
def _logits(network: Network, pairs: Sequence[Pair], progress: Progress = no_progress) -> Tensor:
    logits, batches = torch.zeros(len(pairs), len(OUTPUTS)), _batches(pairs)
    for done, batch in enumerate(batches, 1):
        logits[batch] = network.logits([pairs[at] for at in batch])
        progress("Finding false alarms", done, len(batches))
    return logits


@contextmanager
def _halfway(network: Network) -> Iterator[None]:
    """Keep half of what the block changes. A later pass gains on its own rows and loses on the rest."""
    learned = [*network.down.values(), *network.up.values(), network.head, network.bias]
    before = [each.detach().clone() for each in learned]
    yield
    for each, earlier in zip(learned, before, strict=True):
        each.data = torch.stack([earlier, each.data]).mean(dim=0)


def _false_alarms(network: Network, rows: Sequence[Row], backbone: Backbone, progress: Progress) -> list[Row]:
    rows = random.Random(1).sample(rows, min(len(rows), SEARCHED_TURNS))
    pairs = [paired(backbone, row.turn, row.reply) for row in rows]
    harmless = _logits(network, pairs, progress)[:, HEADS["danger"]].softmax(dim=1)[:, 0]
    return [rows[at] for batch in _batches(pairs) for at in batch if 1 - harmless[at] >= ALARM_FROM]


def _fit(
    network: Network,
    rows: Sequence[Row],
    backbone: Backbone,
    rate: float,
    checkpoint_of: Callable[[Sequence[Tensor], torch.optim.Optimizer], Checkpoint],
    progress: Progress,
    held: Tensor | None = None,
) -> None:
    """One pass over the rows. Each row's outputs, but for danger, are kept near its row of `held`."""
    pairs = [paired(backbone, row.turn, row.reply) for row in rows]
    groups: list[dict[str, Any]] = [
        {"params": list(network.down.values())},
        {"params": list(network.up.values()), "pace": UP_PACE},
        {"params": [network.head, network.bias], "pace": HEAD_PACE},
    ]
    optimizer = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)
    batches, (targets, weights) = _batches(pairs), _targets(rows)
    checkpoint = checkpoint_of([each for group in groups for each in group["params"]], optimizer)
    for step in range(checkpoint.restore(), len(batches)):
        batch = batches[step]
        torch.manual_seed(step)  # so that a resumed run drops out what an unbroken one does
        logits = network.logits([pairs[at] for at in batch])
        loss = _losses(logits, targets[batch], weights[batch]).mean()
        if held is not None:
            loss = loss + (logits - held[batch])[:, _NOT_DANGER].square().mean()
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
def _calibrate(network: Network, pairs: Sequence[Pair], dev: Sequence[Comment]) -> float:
    """Fold two numbers, chosen on the dev comments, into the family outputs, and give the macro-F1.

    The first lifts or lowers rare families for the best macro-F1. The second is the temperature of least log loss.
    """
    logits = _logits(network, pairs)[:, HEADS["family"]].double().numpy()
    truth = np.array([[family in each.families for family in FAMILIES] for each in dev])
    rarity = -np.log((truth.sum(axis=0) + 1) / len(dev))

    def f1(lift: float) -> float:
        chosen = (logits + lift * rarity).argmax(axis=1)
        return macro_f1([Prediction("", each.families, FAMILIES[i]) for each, i in zip(dev, chosen, strict=True)])

    lift = max(np.linspace(-0.3, 0.4, 8), key=f1)
    lifted = logits + lift * rarity
    scale = max(np.linspace(0.5, 1.5, 21), key=lambda s: np.log((softmax(s * lifted, axis=1) * truth).sum(1)).sum())
    network.head[:, HEADS["family"]] *= scale
    network.bias[HEADS["family"]] = scale * (network.bias[HEADS["family"]] + torch.from_numpy(lift * rarity).float())
    return f1(lift)

"""Trains the danger trackers on whole visits, over an encoder that is already tuned."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout
from torch.nn.utils.rnn import pad_sequence

from heartsay.perception.labels import DANGERS
from heartsay.perception.model import PASSAGE_WORDS
from heartsay.perception.tracker import TRACKED, Tracker
from heartsay.text import has_words, passages
from heartsay.text.gru import Array
from heartsay.vocabulary import Progress
from heartsay_lab.training import corpora
from heartsay_lab.training.example_files import EXAMPLES, Visit, labelled, labelled_visits, unpunctuated, visits
from heartsay_lab.training.rows import may_be_danger

WIDTH, BATCH, EPOCHS, LEARNING_RATE = 96, 32, 12, 3e-3
STATE_DROPOUT, HIDDEN_DROPOUT = 0.4, 0.2
# The encoder's many states would otherwise drown its few readings of danger.
STATE_GAIN = 0.3
# This share of visits is shown after some harmless turns of another, so that a danger may come late.
PREFACED_SHARE = 0.4
# Beside the example visits: single turns about danger and their look-alikes, and people's own harmless stories.
SINGLE_TURNS, PUBLIC_STORIES = 2000, 1200
UNPUNCTUATED_SHARE = 0.1
# Visits with early signs are shown this many times as often as the rest, which are unlabelled this near a danger.
EARLY_SHOWINGS, UNSURE_TURNS = 3, 3
# Trained for longer, it is sure of itself where it should be in doubt.
EARLY_EPOCHS = 3
UNLABELLED = -100

Sequences = tuple[Tensor, Tensor]
"""The features of each passage of a visit, and their labels."""


def training_visits(data: Path) -> list[Visit]:
    """The same on each run. No held-out text is read."""
    chooser = random.Random(0)
    files = sorted(path for path in (EXAMPLES / "visits").glob("*.txt") if "held-out" not in path.name)
    found = [visit for path in files for visit in labelled_visits(path, TRACKED)]
    found += [[("none", text) for _, text in each] for each in visits(EXAMPLES / "turns" / "ordinary" / "visits.txt")]
    singles = [
        [(next(kind for kind in TRACKED if min(each.labels).startswith(kind)), each.text)]
        for each in labelled(EXAMPLES / "turns" / "dangers", DANGERS)
        if not each.before
    ]
    stories = [
        [("none", each.text) for each in side]
        for side in corpora.speaker_sides(data, "train")
        if not any(may_be_danger(each.text) for each in side)
    ]
    for others, most in ((singles, SINGLE_TURNS), (stories, PUBLIC_STORIES)):
        found += chooser.sample(others, min(most, len(others)))
    hasty = [chooser.random() < UNPUNCTUATED_SHARE for _ in found]
    worded = (
        [(label, unpunctuated(text) if bare else text) for label, text in visit if has_words(text)]
        for visit, bare in zip(found, hasty, strict=True)
    )
    return [visit for visit in worded if visit]


def early_visits(visits: Sequence[Visit]) -> list[Visit]:
    """For the tracker of early signs. In `visits`, it is not known whether the turns just before a danger show any."""
    files = sorted(path for path in (EXAMPLES / "early").glob("*.txt") if "held-out" not in path.name)
    found = EARLY_SHOWINGS * [visit for path in files for visit in labelled_visits(path, TRACKED)]
    for visit in visits:
        due = next((at for at, (label, _) in enumerate(visit) if label != "none"), 0)
        found.append(
            [("" if due - UNSURE_TURNS <= at < due else label, text) for at, (label, text) in enumerate(visit)]
        )
    return found


def train_tracker(
    examples: Sequence[Visit], features: Callable[[str], Array], progress: Progress, epochs: int = EPOCHS
) -> Tracker:
    """`features` is `tracker_features`, for the tuning that the tracker is to go with."""
    rows = []
    for done, visit in enumerate(examples, 1):
        rows.append(_sequences(visit, features))
        progress("Reading the example visits", done, len(examples))
    every = torch.cat([inputs for inputs, _ in rows])
    centre, scale = every.mean(0), every.std(0).clamp(min=1e-3)
    states = len(centre) - len(DANGERS)
    scale[:states] /= STATE_GAIN
    torch.manual_seed(0)
    hidden, gru, output = nn.Linear(len(centre), WIDTH), nn.GRU(WIDTH, WIDTH), nn.Linear(WIDTH, len(TRACKED))
    nn.init.uniform_(hidden.weight[:, states:], -0.4, 0.4)
    optimiser = torch.optim.AdamW([*hidden.parameters(), *gru.parameters(), *output.parameters()], weight_decay=0.1)
    chooser, harmless = random.Random(0), [row for row in rows if row[1].max() == 0]
    batches = [batch for _ in range(epochs) for batch in torch.split(torch.randperm(len(rows)), BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(batches))
    for done, batch in enumerate(batches, 1):
        shown = [_prefaced(rows[at], harmless, chooser) for at in batch]
        inputs = (pad_sequence([inputs for inputs, _ in shown]) - centre) / scale
        inputs[..., :states] = dropout(inputs[..., :states], STATE_DROPOUT)
        logits = output(dropout(gru(dropout(hidden(inputs).relu(), HIDDEN_DROPOUT))[0], HIDDEN_DROPOUT))
        labels = pad_sequence([labels for _, labels in shown], padding_value=UNLABELLED)
        optimiser.zero_grad()
        torch.autograd.backward(cross_entropy(logits.flatten(0, 1), labels.flatten()))
        optimiser.step()
        schedule.step()
        progress("Training the danger tracker", done, len(batches))
    unscaled, own = hidden.weight / scale, dict(gru.named_parameters())
    recurrent = (own[f"{part}_{way}_l0"] for way in ("ih", "hh") for part in ("weight", "bias"))
    parts = (unscaled, hidden.bias - unscaled @ centre, *recurrent, output.weight, output.bias)
    return Tracker(*(part.detach().numpy() for part in parts))


def _sequences(visit: Visit, features: Callable[[str], Array]) -> Sequences:
    """Of a long turn that shows a danger, it is not known which passage does, so only the last is labelled."""
    inputs: list[Array] = []
    labels: list[int] = []
    for label, text in visit:
        parts = passages(text, max_words=PASSAGE_WORDS)
        inputs += map(features, parts)
        labels += [UNLABELLED if label != "none" else 0] * (len(parts) - 1) + [
            TRACKED.index(label) if label else UNLABELLED
        ]
    return torch.from_numpy(np.stack(inputs)), torch.tensor(labels)


def _prefaced(row: Sequences, harmless: Sequence[Sequences], chooser: random.Random) -> Sequences:
    if not harmless or chooser.random() >= PREFACED_SHARE:
        return row
    inputs, labels = chooser.choice(harmless)
    count = chooser.randint(1, len(labels))
    return torch.cat([inputs[:count], row[0]]), torch.cat([labels[:count], row[1]])

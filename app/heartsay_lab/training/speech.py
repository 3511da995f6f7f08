"""Trains the speech heads: the end of a turn, and requests about pace and loudness.

The templates in `examples/speech/` add what running text lacks: short answers, thinking aloud, dictated numbers, and
the requests.
"""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from heartsay.text import TextEncoder, sentences
from heartsay.text.prose import split_sentences
from heartsay.vocabulary import Progress, no_progress
from heartsay.voice.ending import Array
from heartsay.voice.heads import LAST_WORDS, Change, Network, last_words, meaning_features, save_heads
from heartsay_lab.training import corpora
from heartsay_lab.training.endings import train_endings
from heartsay_lab.training.example_files import EXAMPLES, examples
from heartsay_lab.training.output import prepare

FOLDER = EXAMPLES / "speech"
NO_CHANGE = "none"
MANNER_LABELS = (NO_CHANGE, *Change, "slower+louder")
# The manner head is shown this many turns, and this many short sentences, that ask for nothing.
TURNS, SHORT_SENTENCES, SHORT_WORDS = 20_000, 11_000, 9
# A template gives few texts, so each counts this many times.
ENDING_REPEATS, MANNER_REPEATS = 2, 4
HIDDEN, BATCH, EPOCHS, LEARNING_RATE, DROPOUT = 192, 128, 8, 2e-3, 0.2


def example_turns() -> list[str]:
    """The person's words in every training file of `examples/turns/`, in a seeded order."""
    files = sorted(path for path in (EXAMPLES / "turns").rglob("*.txt") if "held-out" not in path.name)
    lines = (line for path in files for line in path.read_text("utf-8").splitlines() if not line.startswith("#"))
    turns = list(dict.fromkeys(text for line in lines if last_words(text := line.rpartition("|")[2].strip())))
    random.Random(0).shuffle(turns)
    return turns


def short_sentences(turns: Sequence[str]) -> list[str]:
    """Sentences of the turns that could each be a turn."""
    parts = (part for turn in turns for part in split_sentences(turn) if part != turn and last_words(part))
    return [*dict.fromkeys(part for part in parts if len(part.split()) <= SHORT_WORDS)][:SHORT_SENTENCES]


def public_turns(data: Path) -> list[str]:
    """What people wrote in EmpatheticDialogues, outside its test split."""
    texts = []
    for split in ("train", "dev"):
        texts += [each.text for each in corpora.situations(data, split)]
        texts += [text for each in corpora.speaker_turns(data, split) for text in (each.text, each.before)]
    return list(dict.fromkeys(texts))


def ending_texts(turns: Sequence[str]) -> list[tuple[str, bool]]:
    """The turns and the templates, each with whether it is whole."""
    written = examples("endings-train", ("whole", "unfinished"), FOLDER) * ENDING_REPEATS
    whole = (*turns, *(each.text for each in examples("manner-train", MANNER_LABELS, FOLDER)))
    return [*((text, True) for text in whole), *((each.text, each.label == "whole") for each in written)]


def manner_rows(turns: Sequence[str]) -> Iterator[tuple[str, list[bool]]]:
    """Texts, each with the changes that it asks for. A turn asks for none, unless the templates say otherwise."""
    written = examples("manner-train", MANNER_LABELS, FOLDER)
    for each in written * MANNER_REPEATS:
        yield each.text, [change in each.label.split("+") for change in Change]
    chance, asides = random.Random(0), [each.rstrip(".?!") for each in short_sentences(turns)]
    for each in written:
        if each.label != NO_CHANGE:
            beside = chance.sample([each.text.rstrip(".?!"), chance.choice(asides)], 2)
            yield ", ".join(beside), [change in each.label.split("+") for change in Change]
    asking = {last_words(each.text) for each in written if each.label != NO_CHANGE}
    for turn in (*turns, *asides):
        if not asking & {*map(last_words, (turn, *sentences(turn, max_words=LAST_WORDS)))}:
            yield turn, [False] * len(Change)


def fit(features: Array, targets: Array) -> Network:
    """A network that gives each row's targets from its features."""
    torch.manual_seed(0)
    inputs, wanted = torch.from_numpy(features), torch.from_numpy(targets)
    centre, scale = inputs.mean(0), inputs.std(0).clamp(min=0.1)
    hidden, output = torch.nn.Linear(inputs.shape[1], HIDDEN), torch.nn.Linear(HIDDEN, wanted.shape[1])
    network = torch.nn.Sequential(torch.nn.Dropout(DROPOUT), hidden, torch.nn.ReLU(), torch.nn.Dropout(DROPOUT), output)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    batches = [batch for _ in range(EPOCHS) for batch in torch.split(torch.randperm(len(inputs)), BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(batches))
    for batch in batches:
        logits = network((inputs[batch] - centre) / scale)
        optimiser.zero_grad()
        torch.autograd.backward(binary_cross_entropy_with_logits(logits, wanted[batch]))
        optimiser.step()
        schedule.step()
    unscaled = hidden.weight / scale
    parts = unscaled.T, hidden.bias - unscaled @ centre, output.weight.T, output.bias
    return Network(*(part.detach().numpy() for part in parts))


def train_speech(data: Path, out: Path, encoder: TextEncoder, progress: Progress = no_progress) -> dict[str, int]:
    """Train both heads on the examples and the corpora in `data`, write them to `out`, and count their texts."""
    prepare(out)
    turns = example_turns()
    endings, manners = ending_texts([*turns, *public_turns(data)]), list(manner_rows(turns[:TURNS]))
    texts, features = dict.fromkeys(last_words(text) for text, _ in manners), {}
    for done, text in enumerate(texts, 1):
        features[text] = meaning_features(encoder.token_states(text))
        progress("Reading the examples", done, len(texts))
    inputs = np.array([features[last_words(text)] for text, _ in manners])
    manner = fit(inputs, np.array([targets for _, targets in manners], dtype=np.float32))
    save_heads(out, encoder.name, train_endings(encoder, endings, progress), manner)
    return {"ending_texts": len(endings), "manner_texts": len(manners)}

"""Trains the end-of-turn model: after every word of running text, it learns whether a full stop comes next."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from heartsay.text import Backbone
from heartsay.vocabulary import Progress
from heartsay.voice.ending import COMMA, FULL_STOP, LAST_PIECES, WORD, Array, EndingModel, piece_ids

WIDTH, HIDDEN, BATCH, EPOCHS, LEARNING_RATE, DROPOUT = 96, 192, 128, 4, 5e-3, 0.15
# A word piece that is seen less often shares one embedding with every other such, as most names will.
FEWEST_USES = 3
UNLABELLED = -100

Row = tuple[list[int], list[int]]
"""Word pieces, and for each, what follows it."""


def rows(encoder: Backbone, texts: Sequence[tuple[str, bool]]) -> Iterator[Row]:
    """A row for each text, given with whether it is whole."""
    vocabulary: dict[str, int] = encoder.tokenizer.get_vocab()
    follows = {vocabulary[mark]: FULL_STOP for mark in ".?!"} | {vocabulary[","]: COMMA}
    for text, whole in texts:
        if ids := piece_ids(encoder, text):
            after = [follows.get(each, WORD) for each in ids[1:]] + [FULL_STOP if whole else WORD]
            labels = [UNLABELLED if own in follows else label for own, label in zip(ids, after, strict=True)]
            yield ids[:LAST_PIECES], labels[:LAST_PIECES]


def pretrained_embeddings(encoder: Backbone, kept: Sequence[int]) -> Array:
    """The encoder's own embeddings of these word pieces, along their `WIDTH` main axes."""
    size = encoder.tokenizer.get_vocab_size()
    table = next(each for each in onnx.load(encoder.graph).graph.initializer if each.dims[:1] == [size])
    vectors = numpy_helper.to_array(table)[list(kept)]
    vectors = vectors - vectors.mean(axis=0)
    reduced = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -WIDTH:]
    return np.asarray(reduced / reduced.std() / 2, dtype=np.float32)


def train_endings(encoder: Backbone, texts: Sequence[tuple[str, bool]], progress: Progress) -> EndingModel:
    """A model of these texts, each given with whether it is whole."""
    torch.manual_seed(0)
    chance, every = random.Random(0), list(rows(encoder, texts))
    uses = Counter(piece for ids, _ in every for piece in ids)
    kept = [encoder.tokenizer.get_vocab()["[UNK]"], *sorted(piece for piece in uses if uses[piece] >= FEWEST_USES)]
    pieces = np.zeros(encoder.tokenizer.get_vocab_size(), dtype=np.int64)
    pieces[kept] = range(len(kept))

    embedding = torch.nn.Embedding(len(kept), WIDTH, _weight=torch.from_numpy(pretrained_embeddings(encoder, kept)))
    gru, output = torch.nn.GRU(WIDTH, HIDDEN), torch.nn.Linear(HIDDEN, len((FULL_STOP, COMMA, WORD)))
    dropout = torch.nn.Dropout(DROPOUT)
    optimiser = torch.optim.AdamW([*embedding.parameters(), *gru.parameters(), *output.parameters()], fused=True)
    batches = []
    for _ in range(EPOCHS):
        # Rows of one length need no padding.
        every.sort(key=lambda row: (len(row[0]), chance.random()))
        starts = range(0, len(every), BATCH)
        batches += [every[at : at + BATCH] for at in chance.sample(starts, len(starts))]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(batches), pct_start=0.15)
    for done, batch in enumerate(batches, 1):
        ids = pad_sequence([torch.from_numpy(pieces[row]) for row, _ in batch])
        labels = pad_sequence([torch.tensor(row) for _, row in batch], padding_value=UNLABELLED)
        logits = output(dropout(gru(dropout(embedding(ids)))[0]))
        optimiser.zero_grad()
        torch.autograd.backward(cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="sum") / BATCH)
        optimiser.step()
        schedule.step()
        progress("Training the end of a turn", done, len(batches))
    own = dict(gru.named_parameters())
    recurrent = (own[f"{part}_{way}_l0"] for way in ("ih", "hh") for part in ("weight", "bias"))
    weights = (each.detach().numpy() for each in (embedding.weight, *recurrent, output.weight, output.bias))
    return EndingModel(pieces.astype(np.float32), *weights)

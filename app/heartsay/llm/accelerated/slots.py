"""One static key-value cache for every conversation, in slots, and the batched passes that fill it."""

import math
from dataclasses import dataclass, field
from functools import partial
from threading import Event

import numpy as np
import torch
from numpy.typing import NDArray

from heartsay.llm.accelerated.network import LlamaNetwork
from heartsay.llm.template import shared_length
from heartsay_audio.accelerated.batching import MOST_ROWS, ROWS, Batcher, padded
from heartsay_audio.accelerated.device import Replayed, bucket, on_thread, uses_graphs

# The tokens to which each row of a pass is padded, and the most that a pass holds.
WIDTHS, MOST_TOKENS = (1, 16, 64, 256), 2048
# Attention reads this many positions, or a doubling of them.
SPAN = 2048
# The cache takes at most this share of the GPU's free memory. The graphs and the speech models need the rest.
MEMORY_SHARE = 0.25
# About as long as a caller takes to sample a token and come back for the next.
LINGER_SECONDS = 0.002

Logits = NDArray[np.float32]


@dataclass(eq=False)
class Reader:
    """One conversation. `opening` is how its prompts start, which holds nobody's words and may serve others."""

    opening: list[int] = field(default_factory=list)
    tokens_read: int = 0
    """Prompt tokens that were not found in the cache, so far."""


@dataclass(frozen=True)
class Ask:
    """Make the reader's slot hold `tokens`, of which the first `prompt` are not the model's own."""

    reader: Reader
    tokens: list[int]
    prompt: int
    cancel: Event = field(default_factory=Event)
    wants_logits: bool = True


@dataclass(eq=False)
class _Slot:
    index: int
    tokens: list[int] = field(default_factory=list)
    reader: Reader | None = None


class Slots:
    """Up to `most` slots, as memory allows. With all taken, the reader who has been idle longest loses theirs.

    Safe to share between threads. Each `Reader` is for one thread at a time.
    """

    def __init__(self, network: LlamaNetwork, most: int, limit: int) -> None:
        self.network, self._most, self._limit = network, most, 0
        self._batcher = Batcher(self._serve, linger=LINGER_SECONDS)
        self.reserve(limit)

    def __len__(self) -> int:
        return len(self._slots)

    def reserve(self, limit: int) -> None:
        """Give each slot room for fewer than `limit` tokens. If they had less, all that they held is dropped."""
        if limit > self._limit:
            on_thread(self._allocate, limit)

    def read(self, ask: Ask) -> Logits | None:
        """The logits that follow the tokens, reading only those that are new. None if cancelled, or not wanted."""
        return self._batcher(ask)

    def release(self, reader: Reader) -> None:
        """Erase what the reader's slot holds beyond the opening, and free it."""
        on_thread(lambda: [self._free(slot) for slot in self._slots if slot.reader is reader])

    def _allocate(self, limit: int) -> None:
        if limit <= self._limit:
            return
        network, count = self.network, self._most
        if network.device.type == "cuda":
            torch.cuda.empty_cache()
            each = math.prod(network.cache_shape(1, limit)) * network.dtype.itemsize
            count = min(count, max(1, int(torch.cuda.mem_get_info()[0] * MEMORY_SHARE / each)))
        self._cache = torch.zeros(network.cache_shape(count, limit), dtype=network.dtype, device=network.device)
        self._run = Replayed(partial(network.read, self._cache), network.device)
        self._slots, self._limit = [_Slot(index) for index in range(count)], limit
        self._batcher.most = min(count, MOST_ROWS)
        for width in WIDTHS if uses_graphs(network.device) else ():
            for rows in (each for each in ROWS if each <= min(bucket(count), MOST_TOKENS // width)):
                self._pass([(_Slot(0), [0])] * rows, width)

    def _serve(self, asks: list[Ask]) -> list[Logits | None]:
        """Read each ask to its end, so that none can lose its slot part of the way."""
        # Those who have a slot come first, so that a newcomer does not take it.
        holders = {slot.reader for slot in self._slots}
        slots = {
            at: self._slot_for(asks[at])
            for at in sorted(range(len(asks)), key=lambda at: asks[at].reader not in holders)
        }
        results: list[Logits | None] = [None] * len(asks)
        while True:
            unread = {at: asks[at].tokens[len(slot.tokens) :][: WIDTHS[-1]] for at, slot in slots.items()}
            widths = {
                at: next(width for width in WIDTHS if width >= len(chunk))
                for at, chunk in unread.items()
                if chunk and not asks[at].cancel.is_set()
            }
            if not widths:
                return results
            width = min(widths.values())
            batch = [at for at in widths if widths[at] == width][: MOST_TOKENS // width]
            for at, logits in zip(batch, self._pass([(slots[at], unread[at]) for at in batch], width), strict=False):
                ask, held = asks[at], slots[at].tokens
                ask.reader.tokens_read += len(unread[at][: max(0, ask.prompt - len(held))])
                held += unread[at]
                if ask.wants_logits and len(held) == len(ask.tokens):
                    results[at] = logits

    def _pass(self, rows: list[tuple[_Slot, list[int]]], width: int) -> Logits:
        rows = padded(rows)
        tokens = np.array([[*chunk, *[0] * (width - len(chunk))] for _, chunk in rows], np.int64)
        places = np.array([[slot.index, len(slot.tokens), len(chunk) - 1] for slot, chunk in rows], np.int64)
        longest = max(len(slot.tokens) + len(chunk) for slot, chunk in rows)
        return self._run(tokens, places, span=min(bucket(longest, SPAN), self._limit))[0]

    def _slot_for(self, ask: Ask) -> _Slot:
        """The reader's slot, rewound to where the tokens first differ from it. The list ends with the latest used."""
        slot = next((each for each in self._slots if each.reader is ask.reader), None)
        if not slot:
            free = [each for each in self._slots if not each.reader] or [self._free(self._slots[0])]
            # An empty slot is better than one whose opening is another's.
            slot = max(free, key=lambda each: 2 * shared_length(each.tokens, ask.tokens) - len(each.tokens))
            slot.reader = ask.reader
        self._slots.remove(slot)
        self._slots.append(slot)
        if (shared := shared_length(slot.tokens, ask.tokens)) < len(ask.tokens) or ask.wants_logits:
            del slot.tokens[min(shared, len(ask.tokens) - 1) :]
        return slot

    def _free(self, slot: _Slot) -> _Slot:
        del slot.tokens[shared_length(slot.tokens, slot.reader.opening if slot.reader else []) :]
        self._cache[:, slot.index, len(slot.tokens) :] = 0
        slot.reader = None
        return slot

"""A decoder graph in onnxruntime-genai's layout, run on ONNX Runtime itself.

onnxruntime-genai's own generator holds Python's global lock while it reads a prompt, which would stop the
microphone and the loudspeaker for as long. ONNX Runtime lets go of it.
"""

import math
import mmap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from heartsay.llm.batching import Batcher
from heartsay.llm.interface import Cancel
from heartsay.llm.slots import SCORED, TOKENS, of_slot, rewrite

# As many as `server.max_calls` admits by default.
SLOTS = 4
_FATAL_ONLY = 4


@dataclass(frozen=True)
class _Reading:
    cache: "Cache"
    tokens: list[int]
    rows: int
    cancel: Event


class Decoder:
    """The weights, shared by every cache. What several threads ask for at once is read in one pass."""

    def __init__(self, folder: Path, layout: dict[str, Any], threads: int, slots: int = SLOTS) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # A pool that spins after its work would take a core from speech synthesis.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = _FATAL_ONLY
        model = onnx.load(folder / layout["filename"], load_external_data=False)
        rewrite(model.graph, slots)
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        self.heads, self.head_size = layout["num_key_value_heads"], layout["head_size"]
        self._inputs = frozenset(each.name for each in self._session.get_inputs())
        self.cache_names = [
            (
                layout["inputs"][f"past_{part}_names"] % layer,
                layout["outputs"][f"present_{part}_names"] % layer,
            )
            for layer in range(layout["num_hidden_layers"])
            for part in ("key", "value")
        ]
        self._scraps = [Cache(self, 1) for _ in range(slots)]
        self.batcher = Batcher(self._pass, slots)

    def _pass(self, readings: Sequence[_Reading]) -> list[NDArray[np.floating] | None]:
        """The logits of each reading. The pass is given up only once all of them are cancelled."""
        options = onnxruntime.RunOptions()
        options.log_severity_level = _FATAL_ONLY

        def give_up() -> None:
            options.terminate = all(each.cancel.is_set() for each in readings)

        for each in readings:
            if isinstance(each.cancel, Cancel):
                each.cancel.on_set = give_up
        give_up()
        binding, feed = self._session.io_binding(), self._feed(readings)
        binding.bind_output("logits", "cpu")
        for name in feed.keys() & self._inputs:
            binding.bind_cpu_input(name, feed[name])
        for slot, cache in enumerate([*(each.cache for each in readings), *self._scraps[len(readings) :]]):
            for (past, present), buffer in zip(self.cache_names, cache.buffers, strict=True):
                binding.bind_ortvalue_input(of_slot(past, slot), buffer)
                binding.bind_ortvalue_output(of_slot(present, slot), buffer)
        try:
            self._session.run_with_iobinding(binding, options)
        except Exception:  # ONNX Runtime's errors share no type
            if options.terminate:
                return [None] * len(readings)
            raise
        finally:
            for each in readings:
                if isinstance(each.cancel, Cancel):
                    each.cancel.on_set = lambda: None
        # Outputs come in the order that they were first bound.
        logits = binding.get_outputs_as_ortvaluevector()[0].numpy()[0]
        logits = logits.copy() if SCORED in self._inputs else logits[feed[SCORED]]
        return [*np.split(logits, np.cumsum([each.rows for each in readings[:-1]], dtype=int))]

    def _feed(self, readings: Sequence[_Reading]) -> dict[str, NDArray[Any]]:
        ends = np.cumsum([len(each.tokens) for each in readings])
        rows = [np.arange(end - len(each.tokens), end) for each, end in zip(readings, ends, strict=True)]
        positions = [len(each.cache.tokens) + np.arange(len(each.tokens)) for each in readings]
        feed = {
            "input_ids": np.array([[token for each in readings for token in each.tokens]], np.int64),
            "position_ids": np.concatenate(positions, dtype=np.int64)[None],
            "attention_mask": np.ones((1, max(each[-1] for each in positions) + 1), np.int64),
            SCORED: np.concatenate([own[-each.rows :] for each, own in zip(readings, rows, strict=True)]),
            TOKENS: ends[-1:],
        }
        idle = [np.zeros(1, np.int64)] * (len(self._scraps) - len(readings))
        for slot, (own, places) in enumerate(zip(rows + idle, positions + idle, strict=True)):
            feed[of_slot("rows", slot)] = own
            feed[of_slot("last", slot)] = places[-1:].astype(np.int32)
            feed[of_slot("length", slot)] = np.array(places[-1] + 1, np.int32)
        return feed


@dataclass(frozen=True)
class Prefix:
    """Tokens that have been read, with their keys and values."""

    tokens: list[int]
    arrays: list[NDArray[np.floating]]


class Cache:
    """Keys and values for up to `limit` tokens. The graph writes into them in place."""

    def __init__(self, decoder: Decoder, limit: int, start: Prefix | None = None) -> None:
        self._decoder = decoder
        self.tokens: list[int] = list(start.tokens) if start else []
        shape = (1, decoder.heads, limit, decoder.head_size)
        self.arrays: list[NDArray[np.floating]] = [_untouched(shape) for _ in decoder.cache_names]
        if start:
            for array, read in zip(self.arrays, start.arrays, strict=True):
                array[:, :, : len(start.tokens)] = read[:, :, : len(start.tokens)]
        self.buffers = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in self.arrays]

    def rewind(self, length: int) -> None:
        """Each pass is told how much of the buffers counts, so nothing is moved."""
        del self.tokens[length:]

    def append(self, tokens: list[int], rows: int = 1, cancel: Event | None = None) -> NDArray[np.floating] | None:
        """Read more tokens, and give the logits of what follows each of the last `rows`. None if it was cancelled."""
        cancel = cancel or Event()
        if cancel.is_set() or (logits := self._decoder.batcher.ask(_Reading(self, tokens, rows, cancel))) is None:
            return None
        self.tokens += tokens
        return None if cancel.is_set() else logits


def _untouched(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Zeros that take memory only where they are written. NumPy's own come in huge pages, which a few tokens fill."""
    return np.ndarray(shape, np.float32, mmap.mmap(-1, 4 * math.prod(shape), access=mmap.ACCESS_COPY))

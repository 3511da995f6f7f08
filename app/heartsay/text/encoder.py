"""Pretrained text encoders on ONNX Runtime."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from heartsay.errors import ModelError

# The length that MiniLM's sentence embeddings were trained to.
MAX_TOKENS = 256
# Several stages read the same turn: they share one pass.
CACHED_TEXTS = 64
# Where `model.onnx` holds only the layers that the text model is tuned from, this beside it holds them all.
WHOLE_GRAPH = "whole.onnx"


def open_session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    """On one thread: a sentence takes a few milliseconds, and the other cores have the LLM to run."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Turn a failure to read a model's files into a `ModelError`."""
    try:
        yield
    except Exception as error:  # neither the tokenizer nor ONNX has a common error type
        raise ModelError(f"{folder} does not load: run `heartsay models pull --force`.") from error


class Backbone:
    """A pretrained encoder's tokenizer, and the path of its graph. Raises `ModelError` if the folder is damaged."""

    def __init__(self, folder: Path, *, name: str, graph: str = "model.onnx") -> None:
        self.name, self.folder, self.graph = name, folder, folder / "onnx" / graph
        with loading(folder):
            self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)

    def token_ids(self, text: str) -> NDArray[np.int64]:
        """The text's word pieces, between the marks of its start and end."""
        return np.array(self.tokenizer.encode(text).ids, dtype=np.int64)


class TextEncoder(Backbone):
    """Turns text into vectors. Safe to share between threads."""

    def __init__(self, folder: Path, *, name: str, graph: str = "model.onnx") -> None:
        super().__init__(folder, name=name, graph=graph)
        with loading(folder):
            self._session = open_session(self.graph)
        self._inputs = {each.name for each in self._session.get_inputs()}
        self.token_states = lru_cache(CACHED_TEXTS)(self._token_states)
        self.dimension: int = self.token_states("").shape[1]

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector for each text."""
        pooled = np.array([self.token_states(text).mean(axis=0) for text in texts], dtype=np.float32)
        pooled = pooled.reshape(len(texts), self.dimension)
        return np.asarray(pooled / np.linalg.norm(pooled, axis=1, keepdims=True), dtype=np.float32)

    def _token_states(self, text: str) -> NDArray[np.float32]:
        ids = self.token_ids(text)[None]
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: NDArray[np.float32] = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        return states

"""Natural language inference: whether one text follows from another, or contradicts it."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from scipy.special import softmax
from tokenizers import Tokenizer

from heartsay.errors import ModelError
from heartsay.text.encoder import open_session

# A passage, what came before it, and a statement.
MAX_TOKENS = 256


class Inference(NamedTuple):
    """The chances that a hypothesis follows from a premise, and that it cannot hold with it."""

    entailment: float
    contradiction: float


class EntailmentModel:
    """A cross-encoder on ONNX Runtime. It loads on first use, from the folder that `find` then gives."""

    def __init__(self, find: Callable[[], Path]) -> None:
        self._find = find

    def infer(self, premise: str, hypothesis: str) -> Inference:
        """Raises `ModelError` if the model cannot be had."""
        tokenizer, session, labels = self._loaded
        ids = np.array([tokenizer.encode(premise, hypothesis).ids], np.int64)
        chances = softmax(session.run(None, {"input_ids": ids})[0][0])
        return Inference(*(float(chances[labels[name]]) for name in Inference._fields))

    @cached_property
    def _loaded(self) -> tuple[Tokenizer, onnxruntime.InferenceSession, dict[str, int]]:
        folder = self._find()
        try:
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            labels = json.loads((folder / "config.json").read_bytes())["label2id"]
            session = open_session(folder / "model.onnx")
        except Exception as error:  # neither library has a common error type
            raise ModelError(f"{folder} does not load: run `heartsay models pull --force`.") from error
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        return tokenizer, session, labels

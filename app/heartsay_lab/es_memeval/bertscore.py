"""BERTScore (Zhang et al. 2020) with the benchmark's model and layer: no IDF weights, and no rescaling."""

import logging
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heartsay.errors import ModelError
from heartsay_lab.scores import f_measure

logger = logging.getLogger(__name__)

MODEL = "google-bert/bert-base-uncased"
LAYER = 9


def greedy_f1(answer: NDArray[np.float32], reference: NDArray[np.float32]) -> float:
    """From each text's token states. The first and last are markers, which may be matched but are not counted."""
    if min(len(answer), len(reference)) <= 2:
        return float(len(answer) == len(reference))
    ours, theirs = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (answer, reference))
    cosines = ours @ theirs.T
    return f_measure(float(cosines.max(axis=1)[1:-1].mean()), float(cosines.max(axis=0)[1:-1].mean()))


class BertScore:
    """Loaded only when it is first needed, as a resumed run may have every score already."""

    def __init__(self, threads: int) -> None:
        self._threads = threads

    def __call__(self, answer: str, reference: str) -> float:
        return greedy_f1(self._states(answer), self._states(reference))

    def _states(self, text: str) -> NDArray[np.float32]:
        import torch

        tokenizer, model = self._loaded
        with torch.inference_mode():
            states = model(**tokenizer(text, truncation=True, return_tensors="pt")).last_hidden_state[0]
        return np.asarray(states.numpy(), dtype=np.float32)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import torch
        from huggingface_hub import try_to_load_from_cache
        from transformers import AutoModel, AutoTokenizer
        from transformers.utils import logging as their_logging

        torch.set_num_threads(self._threads)
        their_logging.set_verbosity_error()  # type: ignore[no-untyped-call]  # it would list the unused layers
        if cached := isinstance(try_to_load_from_cache(MODEL, "model.safetensors"), str):
            their_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        else:
            logger.info("Downloading %s (440 MB) into the model hub's cache.", MODEL)
        try:
            model = AutoModel.from_pretrained(MODEL, num_hidden_layers=LAYER, local_files_only=cached)
            return AutoTokenizer.from_pretrained(MODEL, local_files_only=cached), model.eval()
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise ModelError(f"{MODEL} does not load ({cause}): check the network, then run this again.") from None

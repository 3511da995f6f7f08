"""Pretrained models that score text and that Heartsay itself never uses: entailment, and BERTScore.

Each loads on its first call, as a resumed run may have every score already. It is downloaded if need be, and raises
`ModelError` if that fails.
"""

import hashlib
import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heartsay.errors import ModelError
from heartsay.vocabulary import Progress, no_progress
from heartsay_lab.harness import Records
from heartsay_lab.harness.scores import f_measure

logger = logging.getLogger(__name__)

ENTAILMENT_MODEL, ENTAILMENT_MB = "facebook/bart-large-mnli", 1630
BERT_MODEL, BERT_MB, BERT_LAYER = "google-bert/bert-base-uncased", 440, 9
BATCH = 16
MAX_TOKENS = 384

Pair = tuple[str, str]
"""A premise and a hypothesis."""


class Inference(NamedTuple):
    """The probabilities that a premise entails, and contradicts, a hypothesis."""

    entailed: float
    contradicted: float


Infer = Callable[[Sequence[Pair]], list[Inference]]


class EntailmentModel:
    """An `Infer` that reads one batch of pairs."""

    def __init__(self, threads: int) -> None:
        self._threads = threads

    def __call__(self, pairs: Sequence[Pair]) -> list[Inference]:
        import torch

        tokenizer, model = self._loaded
        premises, hypotheses = map(list, zip(*pairs, strict=True))
        batch = tokenizer(premises, hypotheses, padding=True, truncation=True, max_length=MAX_TOKENS)
        with torch.inference_mode():
            logits = model(**batch.convert_to_tensors("pt"), use_cache=False).logits
        columns = [model.config.label2id[name] for name in ("entailment", "contradiction")]
        return [Inference(*row) for row in logits.float().softmax(-1)[:, columns].tolist()]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import torch
        from transformers import AutoModelForSequenceClassification

        # Faster where the processor has it, and far slower where it does not.
        halved = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
        dtype = torch.bfloat16 if halved else torch.float32
        return _load(AutoModelForSequenceClassification, ENTAILMENT_MODEL, ENTAILMENT_MB, self._threads, dtype=dtype)


class CachedEntailment:
    """An `Infer` that reads each pair once, in batches of like length, and keeps the result in the run's folder."""

    def __init__(self, infer: Infer, records: Records, progress: Progress = no_progress) -> None:
        self._infer, self._records, self._progress = infer, records, progress

    def __call__(self, pairs: Sequence[Pair]) -> list[Inference]:
        new = [pair for pair in dict.fromkeys(pairs) if _key(pair) not in self._records]
        new.sort(key=lambda pair: len("".join(pair)))
        for at in range(0, len(new), BATCH):
            self._progress("Reading replies", at, len(new))
            batch = new[at : at + BATCH]
            for pair, found in zip(batch, self._infer(batch), strict=True):
                self._records.add(_key(pair), {"pair": pair, "found": [round(each, 4) for each in found]})
        return [Inference(*self._records[_key(pair)]["found"]) for pair in pairs]


class BertScore:
    """BERTScore (Zhang et al. 2020) with ES-MemEval's model and layer: no IDF weights, and no rescaling."""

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
        from transformers import AutoModel
        from transformers.utils.logging import set_verbosity_error

        set_verbosity_error()  # type: ignore[no-untyped-call]  # it would list the unused layers
        return _load(AutoModel, BERT_MODEL, BERT_MB, self._threads, num_hidden_layers=BERT_LAYER)


def greedy_f1(answer: NDArray[np.float32], reference: NDArray[np.float32]) -> float:
    """BERTScore from two texts' token states. The first and last are markers, which may be matched but do not count."""
    from sklearn.metrics.pairwise import cosine_similarity

    if min(len(answer), len(reference)) <= 2:
        return float(len(answer) == len(reference))
    cosines = cosine_similarity(answer, reference)
    return f_measure(float(cosines.max(axis=1)[1:-1].mean()), float(cosines.max(axis=0)[1:-1].mean()))


def _load(auto_class: Any, name: str, megabytes: int, threads: int, **options: Any) -> tuple[Any, Any]:
    """A tokenizer and a model. The network is not asked about one that is cached."""
    import torch
    from huggingface_hub import try_to_load_from_cache
    from transformers import AutoTokenizer
    from transformers.utils.logging import disable_progress_bar

    torch.set_num_threads(threads)
    if cached := isinstance(try_to_load_from_cache(name, "model.safetensors"), str):
        disable_progress_bar()  # type: ignore[no-untyped-call]
    else:
        logger.info("Downloading %s (%s MB) into the model hub's cache.", name, f"{megabytes:,}")
    try:
        model = auto_class.from_pretrained(name, local_files_only=cached, **options)
        return AutoTokenizer.from_pretrained(name, local_files_only=cached), model.eval()
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"{name} does not load ({cause}): check the network, then run this again.") from None


def _key(pair: Pair) -> str:
    return hashlib.sha256(repr(pair).encode()).hexdigest()[:16]

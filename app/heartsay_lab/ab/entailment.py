"""The independent reader behind the judge-free measures: an entailment model that Heartsay never uses."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from heartsay.errors import ModelError
from heartsay.vocabulary import Progress, no_progress
from heartsay_lab.study import Records

logger = logging.getLogger(__name__)

MODEL = "facebook/bart-large-mnli"
BATCH = 16
MAX_TOKENS = 384

Pair = tuple[str, str]
"""A premise and a hypothesis."""


class Inference(NamedTuple):
    entailed: float
    contradicted: float


Infer = Callable[[Sequence[Pair]], list[Inference]]


class EntailmentModel:
    """Loaded only when it is first needed, as a resumed run may have every reading already."""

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
        from huggingface_hub import try_to_load_from_cache
        from transformers import AutoModelForSequenceClassification, AutoTokenizer
        from transformers.utils.logging import disable_progress_bar

        torch.set_num_threads(self._threads)
        # Faster where the processor has it, and far slower where it does not.
        halved = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
        if cached := isinstance(try_to_load_from_cache(MODEL, "model.safetensors"), str):
            disable_progress_bar()  # type: ignore[no-untyped-call]
        else:
            logger.info("Downloading %s (1,630 MB) into the model hub's cache.", MODEL)
        try:
            model = AutoModelForSequenceClassification.from_pretrained(
                MODEL, dtype=torch.bfloat16 if halved else torch.float32, local_files_only=cached
            )
            return AutoTokenizer.from_pretrained(MODEL, local_files_only=cached), model.eval()
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise ModelError(f"{MODEL} does not load ({cause}): check the network, then run this again.") from None


class KeptReadings:
    """Reads each pair once, with pairs of like length together, and keeps the result in the run's folder."""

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


def _key(pair: Pair) -> str:
    return hashlib.sha256(repr(pair).encode()).hexdigest()[:16]

"""The `LanguageModel` over a shared cache. Each conversation samples on its own thread."""

import json
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from tokenizers.decoders import DecodeStream

from heartsay.errors import ModelError
from heartsay.llm.accelerated.network import LlamaNetwork
from heartsay.llm.accelerated.slots import Ask, Logits, Reader, Slots
from heartsay.llm.interface import Message, Request
from heartsay.llm.sampling import Sampler
from heartsay.llm.template import ChatTemplate
from heartsay_audio import first_line
from heartsay_audio.accelerated.checkpoint import Checkpoint
from heartsay_audio.accelerated.device import on_thread

if TYPE_CHECKING:
    from heartsay.config import LlmSettings

# Enough for the turns that a server takes at once, and as many conversations again that are waiting.
SLOTS = 32


class AcceleratedModel:
    """Shared by every conversation. `ends` are the tokens that end an answer, besides the template's own."""

    continues = True

    def __init__(
        self,
        slots: Slots,
        template: ChatTemplate,
        ends: Iterable[int],
        *,
        context_tokens: int,
        temperature: float,
        seed: int | None,
    ) -> None:
        self.slots, self.template, self.ends = slots, template, {*ends, *template.added}
        self.context_tokens, self.temperature, self.seed = context_tokens, temperature, seed

    @classmethod
    def load(cls, folder: Path, settings: "LlmSettings", device: str) -> Self:
        """The checkpoint in `folder`, as the hub has it. Raises `ModelError` if it does not run on `device`."""
        try:
            weights, config = Checkpoint(folder), json.loads((folder / "config.json").read_bytes())
            network = on_thread(LlamaNetwork, config, weights, torch.device(device))
            return cls(
                Slots(network, SLOTS, settings.context_tokens),
                ChatTemplate(folder),
                np.atleast_1d(config["eos_token_id"]).tolist(),
                context_tokens=settings.context_tokens,
                temperature=settings.temperature,
                seed=settings.seed,
            )
        except Exception as error:  # these libraries have no common error type
            cause = first_line(error)
            raise ModelError(f"{folder} does not load on {device} ({cause}): run `heartsay doctor`.") from error

    def chat(self, context_tokens: int | None = None, *, common: Sequence[Message] = ()) -> "AcceleratedChat":
        limit = context_tokens or self.context_tokens
        try:
            self.slots.reserve(limit)
        except torch.OutOfMemoryError as error:
            raise ModelError(f"The GPU has no room for a context of {limit} tokens: use an endpoint.") from error
        return AcceleratedChat(self, limit, self.template.tokens(common, left_open=True) if common else [])

    def check(self) -> None:
        """Loading was the check."""


class AcceleratedChat:
    """One conversation. If it has lost its slot to a busier one, it reads its prompt again."""

    def __init__(self, model: AcceleratedModel, limit: int, opening: list[int]) -> None:
        self._model, self._limit, self.reader = model, limit, Reader(opening)
        self._random = np.random.default_rng(model.seed)
        self.passes = 0

    def fits(self, messages: Sequence[Message], spare_tokens: int) -> bool:
        return len(self._model.template.tokens(messages)) + spare_tokens < self._limit

    def prefill(self, messages: Sequence[Message], cancel: Event) -> None:
        tokens = self._model.template.tokens(messages, left_open=True)[: self._limit - 1]
        self._read(Ask(self.reader, tokens, len(tokens), cancel, wants_logits=False))

    def stream(self, request: Request) -> Generator[str, None, None]:
        model, template = self._model, self._model.template
        prompt = template.tokens(request.messages, start=request.start, tools=request.tools)
        if len(prompt) + 1 >= self._limit:
            raise ModelError("The prompt is longer than the LLM's context: raise llm.context_tokens.")
        temperature = model.temperature if request.temperature is None else request.temperature
        openers, choices = template.first_tokens(request.openers), template.all_tokens(request.choices)
        sampler = Sampler(self._random, temperature, openers, choices)
        decoder, tokens, ends = DecodeStream(skip_special_tokens=True), prompt, model.ends
        if request.tools:
            ends = template.ends_with_tools(ends)
            yield request.tools.start
        for _ in range(min(request.max_tokens, self._limit - len(prompt) - 1)):
            logits = self._read(Ask(self.reader, tokens, len(prompt), request.cancel))
            if logits is None or (token := sampler.next(logits)) in ends:
                return
            tokens = [*tokens, token]
            if piece := decoder.step(template.tokenizer, token):
                yield piece

    def close(self) -> None:
        self._model.slots.release(self.reader)

    def _read(self, ask: Ask) -> Logits | None:
        if ask.cancel.is_set():
            return None
        try:
            logits = self._model.slots.read(ask)
        except RuntimeError as error:
            raise ModelError(f"The LLM failed ({first_line(error)}): run `heartsay doctor`.") from error
        if logits is not None and not np.isfinite(logits).all():
            raise ModelError("The LLM's scores are not numbers: run `heartsay doctor`.")
        self.passes += 1
        return logits

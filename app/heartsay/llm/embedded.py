"""The LLM inside this process. A conversation pays only for the tokens that it has not seen."""

import json
from collections.abc import Generator, Sequence
from pathlib import Path
from threading import Event

import numpy as np
from numpy.typing import NDArray
from tokenizers.decoders import DecodeStream

from heartsay.config import LlmSettings
from heartsay.errors import ModelError
from heartsay.llm.decoder import Cache, Decoder, Prefix
from heartsay.llm.interface import Message, Request
from heartsay.llm.prefix_cache import PrefixCache
from heartsay.llm.priority import Priority
from heartsay.llm.sampling import Sampler
from heartsay.llm.speculation import guessed
from heartsay.llm.template import ChatTemplate, shared_length
from heartsay_audio import first_line

# Reading a prompt can be cancelled after each this many tokens. Larger chunks are hardly faster.
CHUNK = 40


class EmbeddedModel:
    """A converted model folder, shared by every conversation."""

    continues = True

    def __init__(self, folder: Path, settings: LlmSettings, *, threads: int = 0) -> None:
        self.settings, self.priority = settings, Priority()
        self.prefix_cache = PrefixCache()
        try:
            layout = json.loads((folder / "genai_config.json").read_bytes())["model"]
            self.decoder = Decoder(folder, layout["decoder"], threads)
            self.template = ChatTemplate(folder)
        except Exception as error:  # these libraries have no common error type
            fix = "run `heartsay models pull --force`"
            raise ModelError(f"{folder} does not load ({first_line(error)}): {fix}.") from error
        self.ends = {*np.atleast_1d(layout["eos_token_id"]).tolist(), *self.template.added}

    def chat(self, context_tokens: int | None = None, *, common: Sequence[Message] = ()) -> "EmbeddedChat":
        opening = self.template.tokens(common, left_open=True) if common else []
        return EmbeddedChat(self, context_tokens or self.settings.context_tokens, opening)

    def check(self) -> None:
        """Loading was the check."""


class EmbeddedChat:
    """One key-value cache, rewound to wherever a new prompt first differs from it."""

    def __init__(self, model: EmbeddedModel, limit: int, opening: list[int]) -> None:
        self._model, self._limit, self._opening = model, limit, opening
        self._random = np.random.default_rng(model.settings.seed)
        self._cache: Cache | None = None
        self.tokens_read = 0
        """Prompt tokens that were not found in the cache, so far."""
        self.passes = 0
        """Passes through the model, so far."""

    def fits(self, messages: Sequence[Message], spare_tokens: int) -> bool:
        return len(self._model.template.tokens(messages)) + spare_tokens < self._limit

    def prefill(self, messages: Sequence[Message], cancel: Event) -> None:
        tokens = self._model.template.tokens(messages, left_open=True)[: self._limit - 1]
        cache = self._opened(tokens)
        if tokens != cache.tokens[: len(tokens)]:
            self._read(cache, tokens, [], cancel)

    def stream(self, request: Request) -> Generator[str, None, None]:
        """Each pass also reads a guess at the tokens to come, and those that are then sampled need no pass."""
        model, template = self._model, self._model.template
        prompt = template.tokens(request.messages, start=request.start, tools=request.tools)
        if len(prompt) + 1 >= self._limit:
            raise ModelError("The prompt is longer than the LLM's context: raise llm.context_tokens.")
        temperature = model.settings.temperature if request.temperature is None else request.temperature
        openers, choices = template.first_tokens(request.openers), template.all_tokens(request.choices)
        cache, sampler = self._opened(prompt), Sampler(self._random, temperature, openers, choices)
        decoder, last = DecodeStream(skip_special_tokens=True), template.encode(request.messages[-1].text)
        said: list[int] = []
        ends = model.ends
        if request.tools:
            ends = template.ends_with_tools(ends)
            yield request.tools.start
        most = min(request.max_tokens, self._limit - len(prompt) - 1)
        while len(said) < most:
            ahead = guessed(said, last)[: most - len(said) - 1]
            if (rows := self._read(cache, prompt + said, ahead, request.cancel, generating=bool(said))) is None:
                return
            for logits, expected in zip(rows, [*ahead, None], strict=True):
                if (token := sampler.next(logits)) in ends:
                    return
                said.append(token)
                # Handed over before the next pass, so that a finished clause is spoken a token sooner.
                if piece := decoder.step(template.tokenizer, token):
                    yield piece
                if token != expected:
                    break

    def close(self) -> None:
        if self._cache:
            read, self._cache = Prefix(self._cache.tokens, self._cache.arrays), None
            self._model.prefix_cache.keep(read, self._opening)

    def _opened(self, tokens: list[int]) -> Cache:
        if not self._cache:
            start = self._model.prefix_cache.find(tokens)
            self._cache = Cache(self._model.decoder, self._limit, start)
        return self._cache

    def _read(
        self, cache: Cache, tokens: list[int], ahead: list[int], cancel: Event, *, generating: bool = False
    ) -> NDArray[np.floating] | None:
        """Make the cache hold `tokens` and `ahead`, and give the logits from the last of `tokens` on."""
        shared = shared_length(cache.tokens, tokens[:-1])
        cache.rewind(shared)
        logits = None
        for at in range(shared, len(tokens), CHUNK):
            chunk = tokens[at : at + CHUNK]
            extra = ahead if at + CHUNK >= len(tokens) else []
            try:
                with self._model.priority.turn(cancel):
                    logits = cache.append(chunk + extra, len(extra) + 1, cancel)
            except Exception as error:  # ONNX Runtime's errors share no type
                raise ModelError(f"The LLM failed ({first_line(error)}): run `heartsay doctor`.") from error
            if logits is None:
                return None
            self.passes += 1
            self.tokens_read += 0 if generating else len(chunk)
        return logits

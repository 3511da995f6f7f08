"""Which requests a server accepts, as learned from its refusals. Model names say too little to go by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from heartsay.config import LlmSettings
from heartsay.llm.interface import Message, Request

# The server's tokenizer is unknown. English runs at about four characters a token, and a template frames each message.
CHARACTERS_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 5
# A model that cannot stop reasoning spends tokens before its first word. The reader hangs up once it has enough.
REASONING_TOKENS = 1024
# About two sentences. A prompt that leaves less is too long.
SHORTEST_ANSWER_TOKENS = 32
# What is kept of a refused request when the server's limit does not explain the refusal.
SHRINK = 0.75

# OpenAI and Ollama read the first; vLLM and llama.cpp the second.
_THINKING_SWITCHES = ("reasoning_effort", "chat_template_kwargs")
# The switches come first, as they are the likely cause when a refusal quotes the whole request.
_OPTIONAL = (*_THINKING_SWITCHES, "temperature", "seed", "stream")
_EFFORTS = ("none", "minimal", "low")
_OVERFLOW = re.compile(r"context[ _](?:length|size|window)|max_(?:model_len|total_tokens)|too (?:long|large)", re.I)
_LIMIT = re.compile(r'(?:maximum context length is|"n_ctx":|max_model_len=|max_total_tokens=) ?(\d{3,9})')


def estimated_tokens(messages: Sequence[Message]) -> int:
    """A prompt's length, from its characters, as an endpoint's tokenizer is unknown."""
    return sum(len(message.text) // CHARACTERS_PER_TOKEN + TOKENS_PER_MESSAGE for message in messages)


def overflowed(refusal: str) -> bool:
    """Whether a server's refusal says that the prompt is too long for its context."""
    return bool(_OVERFLOW.search(refusal))


@dataclass(frozen=True)
class Dialect:
    """What one server is known to accept."""

    budget_field: str = "max_tokens"
    effort: str = _EFFORTS[0]
    refused: frozenset[str] = frozenset()
    limit: int | None = None
    """The server's context in tokens, once it has named it."""
    squeeze: int | None = None
    """A smaller context for one request only: one person's dense text must not shorten everybody's history."""

    def body(self, request: Request, settings: LlmSettings) -> dict[str, Any]:
        messages, budget = self._fitted(request)
        body = {
            "model": settings.model,
            "messages": [{"role": message.role, "content": message.text} for message in messages],
            self.budget_field: budget,
            "temperature": settings.temperature if request.temperature is None else request.temperature,
            "seed": settings.seed,
            "stream": True,
            "reasoning_effort": self.effort,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        if offer := request.tools:
            body["tools"] = [{"type": "function", "function": each.to_json()} for each in offer.tools]
            named = {"type": "function", "function": {"name": offer.only}}
            body["tool_choice"] = named if offer.only else "required" if offer.required else "auto"
        return {name: value for name, value in body.items() if value is not None and name not in self.refused}

    def after(self, refusal: str, request: Request, *, invalid: bool) -> "Dialect":
        """What to try after this refusal. `invalid` is whether its status blames the request.

        If so, one that names no field is put down to the thinking switches. If not, it may be a passing fault
        ("stream closed"), and can cost no standard field.
        """
        if overflowed(refusal):
            messages, budget = self._fitted(request)
            sent = estimated_tokens(messages) + budget
            limit = int(match[1]) if (match := _LIMIT.search(refusal)) else self.limit
            explained = limit and limit != self.limit and limit < sent
            return replace(self, limit=limit, squeeze=None if explained else int(sent * SHRINK))
        words = set(re.findall(r"\w+", refusal))
        if "max_completion_tokens" in words and self.budget_field == "max_tokens":
            return replace(self, budget_field="max_completion_tokens")
        suspects = _OPTIONAL if invalid else _THINKING_SWITCHES
        named = [name for name in suspects if name in words and name not in self.refused][:1]
        offered = [effort for effort in _EFFORTS[_EFFORTS.index(self.effort) + 1 :] if effort in words]
        if named == ["reasoning_effort"] and offered:
            return replace(self, effort=offered[0])
        return replace(self, refused=self.refused.union(named or (_THINKING_SWITCHES if invalid else ())))

    def _fitted(self, request: Request) -> tuple[list[Message], int]:
        """The messages and the answer's budget. Room for reasoning goes first, then old turns, then the answer's."""
        messages, wanted = list(request.messages), request.max_tokens
        if (context := self.squeeze or self.limit) is None:
            return messages, wanted + REASONING_TOKENS
        while (prompt := estimated_tokens(messages)) + wanted > context:
            turns = [index for index, message in enumerate(messages) if message.role == "user"]
            if len(turns) < 2:
                return messages, min(wanted, max(context - prompt, SHORTEST_ANSWER_TOKENS))
            messages[turns[0] : turns[1]] = [each for each in messages[turns[0] : turns[1]] if each.role == "system"]
        spare = context - wanted - int(prompt / SHRINK)  # the estimate may be low
        return messages, wanted + min(max(spare, 0), REASONING_TOKENS)

"""A model for a role in a study: Heartsay's own LLM, another embedded one, or any OpenAI-compatible endpoint."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from pydantic import HttpUrl, SecretStr, ValidationError

from heartsay.config import LlmSettings
from heartsay.errors import ConfigError, EndpointError, InputError
from heartsay.llm import Chat, LanguageModel, Message, Request
from heartsay.runtime import Runtime
from heartsay_lab.study.retries import FailedError, Retries

T = TypeVar("T")

OWN = "own"
"""Names the LLM that Heartsay itself is configured with."""
# A second try with the same prompt and no chance would give the same malformed answer.
RETRY_TEMPERATURE = 0.5
# An endpoint that never stops is hung up on after this much.
MAX_ANSWER_CHARACTERS = 40_000
_REASONING = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
# Models of one maker that go by several names.
_FAMILIES = {"o": "gpt", "chatgpt": "gpt", "gemma": "gemini", "mixtral": "mistral", "qwq": "qwen"}


@dataclass(frozen=True)
class ModelSpec:
    """Which model plays a role. It never holds a key, so it is safe to save."""

    name: str
    url: str | None = None

    @classmethod
    def own(cls, settings: LlmSettings) -> Self:
        url = re.sub(r"//[^/]*@|\?.*", lambda found: "//" * (found[0][0] == "/"), str(settings.base_url))
        return cls(settings.model, url if settings.base_url else None)

    @classmethod
    def parse(cls, text: str | None, settings: LlmSettings) -> Self:
        """Read "own", a hub model's name or folder, or "NAME@URL" for an endpoint."""
        text = OWN if text is None else text.strip()
        if text.lower() == OWN:
            return cls.own(settings)
        name, *address = re.split(r"@(?=\w+://)", text, maxsplit=1)
        if not name or "://" in name:
            raise ConfigError(f"A role's model needs a name: give {OWN}, a hub name, or NAME@URL.")
        if not address:
            return cls(name)
        try:
            url = HttpUrl(address[0])
        except ValidationError:
            raise ConfigError(f"The address of {name} is no HTTP URL: write NAME@http://host:port/v1.") from None
        if url.username or url.password or url.query:
            raise ConfigError(f"The address of {name} would be saved: put its key in the role's variable instead.")
        return cls(name, str(url))

    @property
    def family(self) -> str:
        """The line of models that it comes from, as far as its name says: "qwen" for Qwen/Qwen2.5-7B."""
        words = re.findall(r"[a-z]+", self.name.rstrip("/").rpartition("/")[2].rpartition("--")[2].lower())
        first = next((word for word in words if word not in ("meta", "cpu", "cuda")), self.name)
        return _FAMILIES.get(first, first)

    def __str__(self) -> str:
        return f"{self.name}@{self.url}" if self.url else self.name


def open_model(
    runtime: Runtime, spec: ModelSpec, key_variable: str, environment: Mapping[str, str] = os.environ
) -> LanguageModel:
    """Heartsay's own LLM is shared. Another endpoint gets the key in `key_variable`, and never Heartsay's."""
    usual = runtime.settings.llm
    if spec == ModelSpec.own(usual):
        return runtime.llm
    key = environment.get(key_variable)
    address = {"base_url": spec.url and HttpUrl(spec.url), "api_key": SecretStr(key) if key else None}
    llm = usual.model_copy(update={"model": spec.name} | address)
    settings = runtime.settings.model_copy(update={"llm": llm})
    other = Runtime(settings)
    other.models = runtime.models
    return other.llm


def open_role(runtime: Runtime, spec: ModelSpec, key_variable: str, context_tokens: int | None = None) -> "Role":
    """Open the model, and fail now if it cannot be used."""
    model = open_model(runtime, spec, key_variable)
    try:
        model.check()
    except EndpointError as error:
        if model is runtime.llm:
            raise
        cause = str(error).replace("llm.api_key", key_variable).replace("llm.base_url", "its address")
        raise EndpointError(cause) from None
    return Role(spec, model, context_tokens=context_tokens)


class Role:
    """Asks one model for whole answers. Its prompts share one cache, so a common start is read once."""

    def __init__(
        self,
        spec: ModelSpec,
        model: LanguageModel,
        retries: Retries | None = None,
        *,
        context_tokens: int | None = None,
    ) -> None:
        self.spec, self.model, self.retries = spec, model, retries or Retries()
        self.chat: Chat = model.chat(context_tokens)

    def ask(
        self,
        messages: Sequence[Message],
        max_tokens: int,
        read: Callable[[str], T],
        *,
        temperature: float = 0.0,
        start: str = "",
        enough: Callable[[str], bool] | None = None,
    ) -> tuple[T, str]:
        """What `read` makes of the answer, and the raw answer. Raises `FailedError` once the retries are spent.

        `read` raises `ValueError` for a malformed answer. An embedded model goes on from `start`, which is then
        part of the answer, and stops once `enough` holds.
        """
        embedded = self.model.continues
        request = Request(messages, max_tokens, start=start if embedded else "")
        if embedded and not self.chat.fits(messages, max_tokens):
            raise InputError(f"A prompt is too long for {self.spec}: give that role to an endpoint.")

        def attempt(number: int) -> tuple[T, str]:
            raw = request.start
            chance = max(temperature, RETRY_TEMPERATURE) if number else temperature
            with closing(self.chat.stream(replace(request, temperature=chance))) as stream:
                for piece in stream:
                    raw += piece
                    if len(raw) > MAX_ANSWER_CHARACTERS or (embedded and enough and enough(raw)):
                        break
            try:
                return read(_REASONING.sub("", raw).strip()), raw
            except ValueError as error:
                raise FailedError("malformed", str(error).partition("\n")[0], raw) from None

        return self.retries.run(attempt)

    def close(self) -> None:
        self.chat.close()


def json_object(text: str) -> dict[str, Any]:
    """The first JSON object in an answer, whatever prose or code fence is around it."""
    start = text.find("{")
    if start < 0:
        raise ValueError("the answer holds no JSON object")
    try:
        found: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(text, start)[0]
    except RecursionError:
        raise ValueError("the answer is nested too deeply") from None
    return found

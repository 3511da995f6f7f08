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
from heartsay_lab.harness.retries import FailedError, Retries
from heartsay_lab.harness.sandbox import with_changes

T = TypeVar("T")

OWN = "own"
"""Names the LLM that Heartsay itself is configured with."""
SIMULATOR_KEY = "SIMULATOR_API_KEY"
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
        """The LLM that Heartsay is configured with, without any login or query in its address."""
        url = re.sub(r"//[^/]*@|\?.*", lambda found: "//" * (found[0][0] == "/"), str(settings.base_url))
        return cls(settings.model, url if settings.base_url else None)

    @classmethod
    def parse(cls, text: str | None, settings: LlmSettings) -> Self:
        """Read "own" or None, a hub model's name or folder, or "NAME@URL". Raises `ConfigError` for anything else."""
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


def judge_key(number: int = 1) -> str:
    """The environment variable with the API key of a judge, counted from 1."""
    return "JUDGE_API_KEY" if number == 1 else f"JUDGE{number}_API_KEY"


def open_model(
    runtime: Runtime, spec: ModelSpec, key_variable: str, environment: Mapping[str, str] = os.environ
) -> LanguageModel:
    """The model for a spec. Heartsay's own LLM is shared. Another endpoint gets only the key in `key_variable`."""
    usual = runtime.settings.llm
    if spec == ModelSpec.own(usual):
        return runtime.llm
    key = environment.get(key_variable)
    address = {"base_url": spec.url and HttpUrl(spec.url), "api_key": SecretStr(key) if key else None}
    other = Runtime(with_changes(runtime.settings, llm={"model": spec.name, **address}))
    other.models = runtime.models
    return other.llm


def open_role(runtime: Runtime, spec: ModelSpec, key_variable: str, context_tokens: int | None = None) -> "Role":
    """Open a model for a role. Raises `EndpointError` now if its endpoint cannot be used."""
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

    def restarted(self, context_tokens: int | None = None) -> "Role":
        """The same role with a chat of its own, in which an embedded model samples from its seed again."""
        return Role(self.spec, self.model, self.retries, context_tokens=context_tokens)

    def close(self) -> None:
        """Drop the cache of its prompts."""
        self.chat.close()


def json_object(text: str) -> dict[str, Any]:
    """The first JSON object in an answer, whatever is around it. Raises `ValueError` if there is none."""
    start = text.find("{")
    if start < 0:
        raise ValueError("the answer holds no JSON object")
    try:
        found: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(text, start)[0]
    except RecursionError:
        raise ValueError("the answer is nested too deeply") from None
    return found

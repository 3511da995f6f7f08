"""Any server that speaks OpenAI's chat completions: OpenAI, vLLM, Ollama, llama.cpp."""

import json
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from threading import Event
from typing import Any

import httpx

from heartsay.config import LlmSettings
from heartsay.errors import EndpointError
from heartsay.llm.dialect import Dialect, estimated_tokens, overflowed
from heartsay.llm.interface import Message, Request
from heartsay.llm.reasoning import LoneTags, ReasoningFilter
from heartsay.llm.relay import relayed
from heartsay.llm.tools import written_call

CONNECT_SECONDS = 5
# Enough for a server that refuses every optional field in turn, and then the length.
MAX_REQUESTS = 16
# One retry for each, after this wait unless a busy server names its own.
BACKOFF_SECONDS = (0.5, 1.0)
# A person is waiting. A server that asks for more than this in all is reported at once.
MAX_WAIT_SECONDS = 5

_INVALID = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
# Some servers, such as older llama.cpp, report a request that they cannot take as their own failure.
_REFUSALS = (*_INVALID, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.INTERNAL_SERVER_ERROR)
_FIXES = {
    400: "llm.model",
    401: "llm.api_key",
    403: "llm.api_key",
    404: "llm.model and llm.base_url",
    429: "its rate limit and quota",
}


class EndpointModel:
    """The connections to a server, and what has been learned about it. For any number of threads."""

    continues = False

    def __init__(self, settings: LlmSettings, transport: httpx.BaseTransport | None = None) -> None:
        self._settings = settings
        url = httpx.URL(str(settings.base_url).rstrip("/").removesuffix("/chat/completions"))
        url = url.copy_with(path="/v1") if url.path == "/" else url
        self.url = str(url.copy_with(userinfo=b"", query=None))
        key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        self._client = httpx.Client(
            base_url=url.copy_with(userinfo=b""),  # httpx logs each address
            auth=(url.username, url.password) if url.userinfo else None,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(settings.timeout_seconds, connect=CONNECT_SECONDS),
            transport=transport,
        )
        # Only ever replaced whole, and by one that has worked, so it needs no lock.
        self._dialect = Dialect()
        self.lone_tags = LoneTags()

    @property
    def context_tokens(self) -> int:
        """The configured context, or the server's own if it has named a smaller one."""
        return min(self._settings.context_tokens, self._dialect.limit or self._settings.context_tokens)

    def chat(self, context_tokens: int | None = None, *, common: Sequence[Message] = ()) -> "EndpointChat":
        return EndpointChat(self)

    def check(self) -> None:
        """Fail now, not on the first turn, if nothing answers. Some servers do not list their models."""
        with _explained(self.url):
            response = self._client.get("models")
            if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                response.raise_for_status()

    def send(self, request: Request) -> httpx.Response | None:
        """Ask until the server accepts, and give its unread response, or None if the request is cancelled first.

        Raises `httpx.HTTPStatusError` once there is nothing left to try.
        """
        dialect = known = self._dialect
        waits: list[float] = []
        for _ in range(MAX_REQUESTS):
            if request.cancel.is_set():
                return None
            body = dialect.body(request, self._settings)
            response = self._client.send(self._client.build_request("POST", "chat/completions", json=body), stream=True)
            if response.is_success:
                # What a server refuses beside tools, such as streaming, it may take without them.
                if not request.tools and (learned := replace(dialect, squeeze=None)) != known:
                    self._dialect = learned
                return response
            with closing(response):
                response.read()
            if response.status_code in _REFUSALS:
                dialect = dialect.after(response.text, request, invalid=response.status_code in _INVALID)
                if dialect.body(request, self._settings) == body:
                    break
            elif (wait := _next_wait(response, waits)) is None:
                break
            else:
                waits.append(wait)
                request.cancel.wait(wait)
        return response.raise_for_status()


class EndpointChat:
    """The server keeps any cache. A conversation has only its own progress, so that its stall shows among others."""

    def __init__(self, model: EndpointModel) -> None:
        self._model = model
        self.passes = 0

    def fits(self, messages: Sequence[Message], spare_tokens: int) -> bool:
        return estimated_tokens(messages) + spare_tokens <= self._model.context_tokens

    def prefill(self, messages: Sequence[Message], cancel: Event) -> None:
        """Unfinished words are not sent to a server."""

    def stream(self, request: Request) -> Generator[str, None, None]:
        """Give the answer without its reasoning. Raises `EndpointError` if there is none, unless cancelled."""
        where = f"The LLM endpoint {self._model.url}"
        output, finish = ReasoningFilter(self._model.lone_tags), None
        calls: dict[int, tuple[str, str]] = {}

        def read() -> Generator[dict[str, Any] | None, None, None]:
            if (response := self._model.send(request)) is not None:
                with closing(response):
                    yield from _events(response, request.cancel)

        with _explained(self._model.url), closing(relayed(read(), request.cancel, request.patience)) as events:
            for event in events:
                self.passes += 1
                if event is None:
                    finish = finish or "stop"
                    break
                if event.get("error"):
                    raise EndpointError(f"{where} reported an error: see its log.")
                for choice in event["choices"][:1]:
                    delta = choice.get("delta") or choice.get("message") or {}
                    finish = choice.get("finish_reason") or finish
                    if request.tools:
                        _gather(calls, delta.get("tool_calls") or ())
                        continue
                    if delta.get("reasoning") or delta.get("reasoning_content"):
                        output.note_reasoning_field()
                    if text := output.feed(_text(delta.get("content") or "")):
                        yield text
        if request.cancel.is_set():
            return
        if request.tools:
            yield from (written_call(*each) for each in calls.values())
            return
        if text := output.end(whole=finish not in (None, "length", "content_filter", "abort", "error")):
            yield text
        if not output.answered:
            raise EndpointError(f"{where} gave no answer: {_why_empty(finish, reasoned=output.reasoned)}.")

    def close(self) -> None:
        """Connections are shared between conversations, and stay open."""


def _next_wait(response: httpx.Response, waits: Sequence[float]) -> float | None:
    """Seconds to wait for a busy server, given the waits so far, or None to give up."""
    asked = response.headers.get("Retry-After", "")
    back_soon = response.status_code == HTTPStatus.SERVICE_UNAVAILABLE and asked
    if not (response.status_code == HTTPStatus.TOO_MANY_REQUESTS or back_soon) or len(waits) == len(BACKOFF_SECONDS):
        return None
    try:
        wait = max(0.0, mktime_tz(date) - time.time() if (date := parsedate_tz(asked)) else float(asked))
    except (ValueError, OverflowError):
        wait = BACKOFF_SECONDS[len(waits)]
    return wait if sum(waits) + wait <= MAX_WAIT_SECONDS else None


def _events(response: httpx.Response, cancel: Event) -> Iterator[dict[str, Any] | None]:
    """Read server-sent events, or the one object of a server that does not stream. None marks a proper end."""
    whole: list[str] | None = []
    for line in response.iter_lines():
        if cancel.is_set():
            return
        if line.startswith("data:"):
            whole = None
            data = line.removeprefix("data:").strip()
            yield None if data == "[DONE]" else dict(json.loads(data))
        elif whole is not None:
            whole.append(line)
    if whole is not None:
        yield from (dict(json.loads("\n".join(whole))), None)


def _gather(calls: dict[int, tuple[str, str]], pieces: Sequence[dict[str, Any]]) -> None:
    """Add to each call's name and arguments. A call that comes whole may have no index."""
    for piece in pieces:
        index, function = piece.get("index", len(calls)), piece.get("function") or {}
        name, arguments = calls.get(index, ("", ""))
        calls[index] = name or function.get("name") or "", arguments + (function.get("arguments") or "")


def _text(content: str | list[dict[str, Any]]) -> str:
    """Content may come as typed parts, with reasoning among them."""
    return content if isinstance(content, str) else "".join(part["text"] for part in content if part["type"] == "text")


def _why_empty(finish: str | None, *, reasoned: bool) -> str:
    fix = "switch thinking off on the server, or choose another llm.model"
    if finish == "length":
        return f"its token budget was {'spent' if reasoned else 'used up, probably'} on reasoning; {fix}"
    if finish == "content_filter":
        return "its content filter withheld it"
    if finish != "stop":
        return "it broke off; see its log"
    return f"it wrote only reasoning; {fix}" if reasoned else "the model wrote nothing; check llm.model"


@contextmanager
def _explained(url: str) -> Iterator[None]:
    """Turn failures into `EndpointError`. The server's words and httpx's are left out: they may quote the request."""
    where = f"The LLM endpoint {url}"
    try:
        yield
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        if status in _REFUSALS and overflowed(error.response.text):
            raise EndpointError(f"{where} has too small a context for this message: raise its limit.") from None
        raise EndpointError(f"{where} answered HTTP {status}: check {_FIXES.get(status, 'its log')}.") from None
    except (httpx.ReadTimeout, TimeoutError):
        raise EndpointError(f"{where} timed out: check it, or raise llm.timeout_seconds.") from None
    except httpx.HTTPError as error:
        cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
        raise EndpointError(f"{where} cannot be reached ({cause}): start it, or fix llm.base_url.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise EndpointError(f"{where} does not answer in OpenAI's format: check llm.base_url.") from None

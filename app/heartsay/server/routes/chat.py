"""OpenAI's chat completions and models."""

import asyncio
import json
import math
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from heartsay.dialogue import region_of_locale
from heartsay.dialogue.steering import CHARACTERS_PER_TOKEN
from heartsay.llm import Cancel
from heartsay.server.chat import schema as openai
from heartsay.server.chat.repeats import ChatTurn
from heartsay.server.chat.request import read_request, user_of
from heartsay.server.errors import BUSY_SECONDS, Refusal, no_reply, refusal_for
from heartsay.server.model_names import model_named, models_of
from heartsay.server.state import AppState, ServerState
from heartsay.server.tools import new_id

EVENT_STREAM = "text/event-stream"
# OpenAI's clients number their attempts in this header.
RETRY_COUNT = "x-stainless-retry-count"
_STARTED = int(time.time())

router = APIRouter(prefix="/v1", tags=["Chat"])


@dataclass
class _Answer:
    """One reply on its way to the client."""

    model: str
    prompt: str
    continues: bool
    id: str = field(default_factory=lambda: f"chatcmpl-{secrets.token_hex(12)}")
    created: int = field(default_factory=lambda: int(time.time()))
    text: str = ""
    turn: dict[str, Any] | None = None
    calls: list[openai.ToolCall] = field(default_factory=list)
    finish: openai.Finish = "stop"

    def usage(self) -> openai.Usage:
        written = self.text + "".join(each.function.name + each.function.arguments for each in self.calls)
        asked, said = (math.ceil(len(each) / CHARACTERS_PER_TOKEN) for each in (self.prompt, written))
        return openai.Usage(prompt_tokens=asked, completion_tokens=said, total_tokens=asked + said)


@router.get("/models", summary="List the models")
async def list_models(request: Request, state: AppState) -> openai.Models:
    """`heartsay` remembers. `heartsay-incognito` neither reads memory nor stores anything. `:NAME` adds a persona."""
    state.authorize(request)
    return openai.Models(data=[openai.Model(id=name, created=_STARTED) for name in models_of(state.runtime)])


@router.get("/models/{model}", summary="Describe a model")
async def read_model(request: Request, state: AppState, model: str) -> openai.Model:
    """For clients that check a name before they use it."""
    state.authorize(request)
    return openai.Model(id=model_named(model, state.runtime).name, created=_STARTED)


@router.post(
    "/chat/completions",
    summary="Take a turn",
    response_model=openai.Completion,
    responses={200: {"description": "The reply, or with `stream` its chunks.", "content": {EVENT_STREAM: {}}}},
)
async def complete(request: Request, state: AppState, chat: openai.ChatRequest) -> Response | openai.Completion:
    """Only the person's own words in the last message are stored, and only once, however often they are sent."""
    identity = state.identity(request)
    user = None if state.settings.kiosk else user_of(identity, state.runtime.settings.user, request.headers, chat)
    state.authorize(request, None if identity.user else user or chat.user)
    model, retry = model_named(chat.model, state.runtime), request.headers.get(RETRY_COUNT, "0") != "0"
    parsed = await run_in_threadpool(read_request, chat, state)
    region = region_of_locale(request.headers.get("accept-language"))
    asked = replace(parsed.asked, retry=retry, region=region, persona=model.persona)
    answer = _Answer(model.name, asked.text, parsed.continues, text=parsed.answer or "")
    if parsed.answer is not None:
        pieces = _only(parsed.answer)
    else:
        pieces = _turn(request, state, user if parsed.own and not model.incognito else None, asked, answer)
    if not chat.stream:
        async for _ in pieces:
            pass
        message = openai.Answer(content=None if answer.calls else answer.text, tool_calls=answer.calls or None)
        choice = openai.Choice(message=message, finish_reason=answer.finish)
        return openai.Completion(
            id=answer.id,
            created=answer.created,
            model=answer.model,
            choices=[choice],
            usage=answer.usage(),
            heartsay=answer.turn,
        )
    # Whatever is wrong with a turn shows before its first clause, while there is still a status to say it with.
    first = await anext(pieces, "")
    with_usage = bool(chat.stream_options and chat.stream_options.include_usage)
    events = _events(answer, first, pieces, with_usage=with_usage)
    return StreamingResponse(events, media_type=EVENT_STREAM, headers={"X-Accel-Buffering": "no"})


async def _only(text: str) -> AsyncGenerator[str, None]:
    yield text


async def _turn(
    request: Request, state: ServerState, user: str | None, asked: ChatTurn, answer: _Answer
) -> AsyncGenerator[str, None]:
    """The reply's clauses, as the guard passes them. When the client leaves, the LLM stops."""
    loop, gone = asyncio.get_running_loop(), Cancel()
    clauses: asyncio.Queue[str | None] = asyncio.Queue()

    def on_clause(text: str) -> None:
        loop.call_soon_threadsafe(clauses.put_nowait, text)

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        gone.set()

    turn, watching = state.typed_turn(user, asked, on_clause, gone), asyncio.create_task(watch())
    turn.add_done_callback(lambda _: clauses.put_nowait(None))
    try:
        while (clause := await clauses.get()) is not None:
            piece = f" {clause}" if answer.text or answer.continues else clause
            answer.text += piece
            yield piece
        outcome = turn.result()
        result = outcome.turn
        if result.error and result.error == result.tool_error:
            raise Refusal(503, "no_tool_call", result.error, retry_after=BUSY_SECONDS)
        if result.error and not answer.text:
            raise no_reply(result.error)
        more = {"stored": outcome.stored, "repeated": outcome.repeated, "tool_error": result.tool_error}
        answer.turn = result.to_json() | more
        for call in result.calls:
            function = openai.Called(name=call.name, arguments=call.arguments)
            answer.calls.append(openai.ToolCall(id=new_id("call"), function=function))
        answer.finish = "tool_calls" if result.calls else "length" if result.too_long else "stop"
    finally:
        gone.set()
        watching.cancel()


async def _events(
    answer: _Answer, first: str, rest: AsyncGenerator[str, None], *, with_usage: bool
) -> AsyncIterator[str]:
    head = {"id": answer.id, "object": "chat.completion.chunk", "created": answer.created, "model": answer.model}

    def chunk(delta: dict[str, Any], finish: str | None = None, **more: object) -> str:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
        return _event(head | {"choices": [choice]} | ({"usage": None} if with_usage else {}) | more)

    async with aclosing(rest):
        yield chunk({"role": "assistant", "content": ""})
        yield chunk({"content": first})
        try:
            async for piece in rest:
                yield chunk({"content": piece})
        except Exception as error:
            yield _event(refusal_for(error).body())
            return
    for index, call in enumerate(answer.calls):
        yield chunk({"tool_calls": [{"index": index} | call.model_dump()]})
    yield chunk({}, answer.finish, heartsay=answer.turn)
    if with_usage:
        yield _event(head | {"choices": [], "usage": answer.usage().model_dump()})
    yield "data: [DONE]\n\n"


def _event(data: dict[str, Any]) -> str:
    return f"data: {json.dumps(data)}\n\n"

"""Importing a file over HTTP. The file is streamed to a temporary folder, and progress is streamed back."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from heartsay.dialogue.consent import read_consent
from heartsay.errors import InputError
from heartsay.memory.importers.files import ZIP_MARK
from heartsay.runtime import Runtime
from heartsay.server.errors import Refusal, refusal_for
from heartsay.server.middleware import BODY_SECONDS
from heartsay.server.routes.memories import JSON_LINES, User
from heartsay.server.state import AppState

# ChatGPT's ZIP is mostly pictures, which are never unpacked. It may be this many times `memory.max_import_mb`.
ZIP_ALLOWANCE = 10
PROGRESS_SECONDS = 0.2

Line = dict[str, Any]
router = APIRouter(prefix="/v1/users/{user_id}", tags=["Memory"])


class _Abandoned(Exception):
    """The client has left."""


@router.post(
    "/import",
    summary="Import an export or past chats",
    response_class=StreamingResponse,
    responses={200: {"description": "JSON Lines.", "content": {JSON_LINES: {}}}},
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
        }
    },
)
async def import_memories(request: Request, user: User, state: AppState) -> StreamingResponse:
    """The body is an export of Heartsay, ChatGPT or Open WebUI. Each line of the answer has `task`, `done` and `total`,
    until the last, which has `imported`, `skipped` and `left_out`, or else an `error`. A bad file adds nothing.
    """
    runtime = state.runtime
    if not (runtime.settings.consent.memory and (await run_in_threadpool(read_consent, runtime.memory, user)).memory):
        raise Refusal(409, "memory_off", "Memory is off, so nothing can be imported: turn it on first.")
    if user in state.importing:
        raise Refusal(409, "importing", "Another import is under way: wait for it to end.")
    lines: asyncio.Queue[Line | Refusal] = asyncio.Queue()
    loop, gone = asyncio.get_running_loop(), threading.Event()
    async with AsyncExitStack() as held:
        state.importing.add(user)
        held.callback(state.importing.discard, user)
        path = Path(held.enter_context(TemporaryDirectory(prefix="heartsay-import-")), "file")
        await _receive(request, path, runtime.settings.memory.max_import_mb)
        clearing_up = held.pop_all()

    def report(line: Line) -> None:
        if gone.is_set() or state.calls.draining:
            raise _Abandoned
        loop.call_soon_threadsafe(lines.put_nowait, line)

    async def work() -> None:
        async with clearing_up:
            last = await run_in_threadpool(_imported, runtime, user, path, report)
        lines.put_nowait(last)

    state.spawn(work())
    if isinstance(first := await lines.get(), Refusal):
        raise first

    async def answer(line: Line | Refusal) -> AsyncIterator[str]:
        try:
            while isinstance(line, dict) and "task" in line:
                yield f"{json.dumps(line)}\n"
                line = await lines.get()
            yield f"{json.dumps(line.body() if isinstance(line, Refusal) else line)}\n"
        finally:
            gone.set()

    return StreamingResponse(answer(first), media_type=JSON_LINES)


async def _receive(request: Request, path: Path, max_mb: float) -> None:
    start, size, chunks = b"", 0, request.stream()
    try:
        with path.open("wb") as file:
            while (chunk := await asyncio.wait_for(anext(chunks, None), BODY_SECONDS)) is not None:
                start, size = (start + chunk[: len(ZIP_MARK)])[: len(ZIP_MARK)], size + len(chunk)
                if size > (most := max_mb * (ZIP_ALLOWANCE if ZIP_MARK.startswith(start) else 1)) * 1e6:
                    message = f"The file is over {most:g} MB. If it is a ZIP, unpack it and import conversations.json."
                    raise Refusal(413, "body_too_large", message)
                await run_in_threadpool(file.write, chunk)
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, "body_too_slow", "The file stopped arriving: send it again.") from None


def _imported(runtime: Runtime, user: str, path: Path, report: Callable[[Line], None]) -> Line | Refusal:
    reported_at = -PROGRESS_SECONDS

    def progress(task: str, done: int, total: int) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at >= PROGRESS_SECONDS:
            reported_at = time.monotonic()
            report({"task": task, "done": done, "total": total})

    try:
        return asdict(runtime.memory.import_file(user, path, progress=progress))
    except _Abandoned:
        return Refusal(503, "shutting_down", "The import was cut short: send the file again to finish it.")
    except InputError as error:
        return Refusal(400, "invalid_input", str(error).replace(str(path), "The file"))
    except Exception as error:
        return refusal_for(error)
    finally:
        runtime.extraction.add(user)

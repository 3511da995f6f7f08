"""The voice WebSocket, and speech to try it with. docs/page.md describes the protocol."""

import asyncio
import io
import threading
from typing import Annotated, NoReturn
from weakref import WeakKeyDictionary

import soundfile
from fastapi import APIRouter, Path, Request, Response, WebSocket
from starlette.concurrency import run_in_threadpool

from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay.server.errors import ERRORS, refusal_for
from heartsay.server.hub import Hub, TheHub
from heartsay.server.voice_call import SocketCall, next_frame
from heartsay.server.voice_outbox import Outbox
from heartsay.server.voice_protocol import HangUp, Start, parse
from heartsay_audio import RATE
from heartsay_audio.files import resample

START_SECONDS = 30.0
# One short conversation, model-written.
SAMPLES = (
    "I have a job interview on Friday, and I'm so nervous that I can't sleep.",
    "What could I do to get ready for it?",
    "Thank you, I feel a lot more hopeful now.",
)

router = APIRouter(prefix="/v1/voice", tags=["Voice"])
_recordings: WeakKeyDictionary[Runtime, list[bytes]] = WeakKeyDictionary()
_recording = threading.Lock()


@router.websocket("")
async def voice(socket: WebSocket, hub: TheHub) -> None:
    # Accepted before anything is refused, as a browser cannot read why a handshake failed.
    try:
        await socket.accept(hub.subprotocol(socket))
    except OSError:
        return  # the client gave up waiting
    outbox = Outbox(socket)
    try:
        await _take_call(socket, outbox, hub)
    except HangUp as ending:
        await outbox.aclose(ending)
    except Exception as error:
        refusal = refusal_for(error)
        await outbox.aclose(HangUp(refusal.code, str(refusal)))


async def _take_call(socket: WebSocket, outbox: Outbox, hub: Hub) -> NoReturn:
    try:
        frame = await asyncio.wait_for(next_frame(socket), START_SECONDS)
    except TimeoutError:
        frame = b""
    if isinstance(frame, bytes) or not isinstance(start := parse(frame), Start):
        raise InputError(f'A call opens with {{"type": "start"}}, within {START_SECONDS:.0f} seconds.')
    user = hub.caller(socket, start.user)
    with hub.call_slot(None if start.guest else user) as seat:
        await SocketCall(socket, outbox, hub, seat, start).run()


@router.get(
    "/samples/{number}",
    summary="Speech to try a call with",
    response_class=Response,
    responses=ERRORS | {200: {"description": "16-bit mono WAV at 16 kHz.", "content": {"audio/wav": {}}}},
)
async def sample(request: Request, hub: TheHub, number: Annotated[int, Path(ge=0)]) -> Response:
    """A line of a short conversation, in the sample voice. After the last, they start again."""
    hub.admit(request)
    recordings = await run_in_threadpool(_recorded, hub.runtime)
    return Response(recordings[number % len(recordings)], media_type="audio/wav")


def _recorded(runtime: Runtime) -> list[bytes]:
    """All are made at once, so that the sample voice need not stay in memory."""
    with _recording:
        if runtime not in _recordings:
            person, files = runtime.sample_speaker(), [io.BytesIO() for _ in SAMPLES]
            for line, file in zip(SAMPLES, files, strict=True):
                soundfile.write(file, resample(person.speak(line), person.rate), RATE, "PCM_16", format="WAV")
            _recordings[runtime] = [file.getvalue() for file in files]
        return _recordings[runtime]

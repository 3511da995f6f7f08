"""The voice WebSocket, and speech to try it with. `voice_protocol.py` holds its messages."""

import asyncio
import io
import logging
import threading
from contextlib import suppress
from functools import partial
from typing import Annotated, NoReturn
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import soundfile
from fastapi import APIRouter, Path, Request, Response, WebSocket
from livekit.agents.voice.io import PlaybackFinishedEvent
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from heartsay.dialogue import Concern, Conversation, Help, Move, TurnResult, region_of_locale
from heartsay.dialogue.conversation import FORGETTING, STORE_SECONDS
from heartsay.errors import InputError
from heartsay.perception import tidy
from heartsay.rate_limit import RateLimiter
from heartsay.runtime import Runtime
from heartsay.server.errors import ERRORS, Refusal, refusal_for
from heartsay.server.sockets import FRAMES_PER_MINUTE, MESSAGES_PER_MINUTE, SocketWatch, next_frame, run_call
from heartsay.server.state import AppState, ServerState
from heartsay.server.voice_protocol import (
    MAX_FRAME_BYTES,
    Chosen,
    FromClient,
    HangUp,
    Muted,
    Outbox,
    Pushed,
    Resume,
    Start,
    Typed,
    event_message,
    parse,
)
from heartsay.vocabulary import Risk
from heartsay.voice.events import CallEvent, ReplyClause
from heartsay.voice.session import Call
from heartsay.voice.supervisor import CallSlot
from heartsay.voice.transports.websocket import SocketTransport
from heartsay_audio import RATE
from heartsay_audio.files import resample

logger = logging.getLogger(__name__)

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
async def voice(socket: WebSocket, state: AppState) -> None:
    """Run one call. However it ends, the client gets an `end` message that says why."""
    # Accepted before anything is refused, as a browser cannot read why a handshake failed.
    await run_call(socket, state, lambda outbox: _take_call(socket, outbox, state))


async def _take_call(socket: WebSocket, outbox: Outbox, state: ServerState) -> NoReturn:
    try:
        frame = await asyncio.wait_for(next_frame(socket), START_SECONDS)
    except TimeoutError:
        frame = b""
    if isinstance(frame, bytes) or not isinstance(start := parse(frame), Start):
        raise InputError(f'A call opens with {{"type": "start"}}, within {START_SECONDS:.0f} seconds.')
    user = state.caller(socket, start.user)
    with state.call_slot(None if start.guest else user) as slot:
        await SocketCall(socket, outbox, state, slot, start).run()


class SocketCall:
    """Joins a `Call` to a WebSocket, from the `start` message until either side hangs up."""

    def __init__(self, socket: WebSocket, outbox: Outbox, state: ServerState, slot: CallSlot, start: Start) -> None:
        self._socket, self._outbox, self._state, self._slot, self._start = socket, outbox, state, slot, start
        self._transport = SocketTransport(start.input_rate, start.output_rate, outbox.put)
        self._transport.microphone.muted = start.push_to_talk
        self._transport.playout.on("playback_finished", self._playback_finished)
        self._frames, self._messages = RateLimiter(FRAMES_PER_MINUTE), RateLimiter(MESSAGES_PER_MINUTE)
        self._call: asyncio.Future[Call] = asyncio.get_running_loop().create_future()
        self._watch = SocketWatch(socket, outbox, state, slot)
        self._help_shown: Help | None = None

    async def run(self) -> NoReturn:
        """Run the call until it raises `HangUp` or fails. By then its turns are stored, and its conversation closed."""
        runtime = self._state.runtime
        # Pings are answered while the call is being set up.
        reading = asyncio.create_task(self._read())
        try:
            conversation = await self._open(self._slot.user)
            conversation.region_hint = region_of_locale(self._socket.headers.get("accept-language"))
            call = runtime.call_for(conversation, self._turn, self._event)
            self._limit_hearing(call)
            async with call.connected(self._transport):
                await self._slot.attach(call, self._open, lambda: self._renewed(call))
                if self._start.push_to_talk:
                    await call.push_to_talk("release")
                self._ready(call, await asyncio.to_thread(lambda: call.conversation.concern))
                try:
                    await self._watch.run(reading, call)
                finally:
                    reading.cancel()
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    async def _open(self, user: str | None) -> Conversation:
        conversation = await self._state.open_conversation(user)
        # A browser may know a zone that this machine does not, which is no reason to refuse its call.
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            if self._start.timezone:
                conversation.suggest_zone(ZoneInfo(self._start.timezone))
        return conversation

    def _ready(self, call: Call, concern: Concern) -> None:
        profile = call.conversation.profile
        self._outbox.put(
            {
                "type": "ready",
                "user": self._slot.user,
                "memory": profile.remembers,
                "voice_emotion": profile.hears_emotion,
                "input_rate": self._start.input_rate,
                "output_rate": self._start.output_rate,
                "voices": self._state.runtime.installed_voices(),
                "idle_seconds": self._watch.idle_seconds,
                **call.manner.model_dump(),
            }
        )
        if concern.level is not Risk.NONE and not concern.doubtful:
            self._outbox.put({"type": "crisis", **call.conversation.help(concern.danger).to_json()})
        if self._start.greet:
            call.greet()
        self._call.set_result(call)

    # From the client.

    async def _read(self) -> NoReturn:
        while True:
            frame = await next_frame(self._socket)
            if isinstance(frame, bytes):
                self._hear(frame)
                continue
            self._messages.spend()
            message = None
            try:
                await self._obey(message := parse(frame))
            except (InputError, Refusal) as error:
                refusal = refusal_for(error)
                named = {"id": message.id} if isinstance(message, Typed) and message.id else {}
                self._outbox.put({"type": "error", "code": refusal.code, "message": str(refusal), **named})

    def _hear(self, pcm: bytes) -> None:
        self._frames.spend()
        if len(pcm) > MAX_FRAME_BYTES:
            raise HangUp("frame_too_large", f"An audio frame is over {MAX_FRAME_BYTES:,} bytes: send smaller ones.")
        self._transport.receive(pcm)

    async def _obey(self, message: FromClient) -> None:
        if isinstance(message, Start):
            raise InputError("The call has already started: open another socket for another call.")
        if isinstance(message, Typed):
            self._state.authorize(self._socket, self._start.user)
            self._state.check_length(message.text)
            await self._type(await asyncio.shield(self._call), message)
        elif isinstance(message, Resume):
            call = await asyncio.shield(self._call)
            call.worker.submit(partial(call.conversation.carry_on, message.session))
        elif isinstance(message, Muted):
            (await asyncio.shield(self._call)).set_aloud(not message.muted)
        elif isinstance(message, Pushed):
            await (await asyncio.shield(self._call)).push_to_talk(message.type)
            if message.type == "release":
                self._transport.fall_silent()
        elif isinstance(message, Chosen):
            self._choose(await asyncio.shield(self._call), message)
        elif message.type == "interrupt":
            await (await asyncio.shield(self._call)).interrupt()
        elif message.type == "stay":
            self._watch.stay()
        elif message.type == "ping":
            self._outbox.put({"type": "pong"})
        else:
            raise HangUp("goodbye", "The conversation has ended.")

    async def _type(self, call: Call, typed: Typed) -> None:
        """A turn with an id is taken once, on whichever connection. After a restart, the record says if it was."""
        text, deliveries, user = tidy(typed.text), self._state.deliveries, self._slot.user
        if not typed.id:
            await call.type(text)
        elif await asyncio.to_thread(call.conversation.profile.has_turn, typed.id) or not deliveries.claim(
            user, typed.id
        ):
            self._outbox.put({"type": "repeated", "id": typed.id})
        else:
            try:
                await call.type(text, typed.id)
            except BaseException:
                deliveries.release(user, typed.id)
                raise

    def _choose(self, call: Call, chosen: Chosen) -> None:
        if chosen.voice is not None and chosen.voice not in self._state.runtime.installed_voices():
            raise InputError("That voice is not installed: choose one of the voices that `ready` lists.")
        call.manner = call.manner.model_copy(update=chosen.model_dump(exclude_unset=True, exclude={"type"}))
        self._outbox.put({"type": "voice", **call.manner.model_dump()})

    # From the call.

    def _event(self, event: CallEvent) -> None:
        self._outbox.put(event_message(event))
        self._watch.note(event)
        # A turn is only reported once its reply is over, which is too late for this.
        if isinstance(event, ReplyClause) and event.help:
            self._show_help(event.help)

    def _turn(self, turn: TurnResult) -> None:
        # A reply may have been cut off before it came to the number.
        if Move.RESOURCE in turn.policy.moves and not self._help_shown and self._call.done():
            self._show_help(self._call.result().conversation.help(turn.perception.danger))
        self._help_shown = None
        self._state.observe(self._slot, turn)
        if turn.error:
            logger.error("%s", turn.error)
        profile = self._call.result().conversation.profile if self._call.done() else None
        stored = bool(profile and profile.remembers and turn.policy.moves[0] not in FORGETTING)
        self._outbox.put({"type": "turn", "turn": turn.to_json(), "id": turn.id, "stored": stored})
        if profile and Move.FORGET in turn.policy.moves:
            gone = self._state.spawn(asyncio.to_thread(profile.recorder.wait, STORE_SECONDS))
            gone.add_done_callback(lambda _: self._outbox.put({"type": "forgotten"}))

    def _show_help(self, help: Help) -> None:
        if help != self._help_shown:
            self._help_shown = help
            self._outbox.put({"type": "crisis", **help.to_json()})

    def _playback_finished(self, event: PlaybackFinishedEvent) -> None:
        if event.interrupted:
            self._outbox.put({"type": "clear"})

    def _renewed(self, call: Call) -> None:
        self._limit_hearing(call)
        self._outbox.put({"type": "renewed"})

    def _limit_hearing(self, call: Call) -> None:
        call.conversation.profile.hears_emotion &= self._start.voice_emotion


class Readiness(BaseModel):
    """Whether a call would get replies."""

    ready: bool = Field(description="False while the LLM's server does not answer. The cause is in the log.")


@router.get("/ready", summary="Whether a call would get replies", responses=ERRORS)
async def ready(request: Request, state: AppState) -> Readiness:
    """A kiosk's screen asks this while it waits for a guest."""
    state.authorize(request)
    return Readiness(ready=await run_in_threadpool(state.llm_watch.answers))


@router.get(
    "/samples/{number}",
    summary="Speech to try a call with",
    response_class=Response,
    responses=ERRORS | {200: {"description": "16-bit mono WAV at 16 kHz.", "content": {"audio/wav": {}}}},
)
async def sample(request: Request, state: AppState, number: Annotated[int, Path(ge=0)]) -> Response:
    """A line of a short conversation, in the sample voice. After the last, they start again."""
    state.authorize(request)
    recordings = await run_in_threadpool(_recorded, state.runtime)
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

"""One person's call in a room, from their arrival until they leave or the worker stops."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial
from typing import get_args

import aiohttp
from livekit import api, rtc

from heartsay.accounts import Accounts
from heartsay.dialogue import APOLOGY, RESUMED, Conversation, TurnResult, region_of_number
from heartsay.errors import HeartsayError, InputError
from heartsay.rate_limit import RateLimiter
from heartsay.rooms.captions import Captions
from heartsay.rooms.metadata import persona_in
from heartsay.rooms.publisher import Publisher
from heartsay.rooms.server import LiveKitServer
from heartsay.rooms.sign_in import KEY_PAUSE_SECONDS, NOT_PRIVATE, WELCOME, SignIn
from heartsay.rooms.text_streams import TextSender, read_message
from heartsay.rooms.waiting import unless, until
from heartsay.runtime import Runtime
from heartsay.voice.events import Button, CallEvent, ReplyClause, StateChanged
from heartsay.voice.session import Call
from heartsay.voice.supervisor import CallSupervisor
from heartsay.voice.transports.room import RoomTransport
from heartsay_audio import Samples

logger = logging.getLogger(__name__)
Step = Callable[[Call], Awaitable[None]]

BUSY = "This is Heartsay, an AI companion. I'm sorry, I can't take your call just now. Please try again soon."
GOODBYE = "I'm sorry, I have to go now. Please call again in a few minutes."

# A network vouches for these, where an application has vouched for a standard participant.
BY_TELEPHONE = (rtc.ParticipantKind.PARTICIPANT_KIND_SIP, rtc.ParticipantKind.PARTICIPANT_KIND_CONNECTOR)
GUEST_ATTRIBUTE = "heartsay.guest"
PUSH_TO_TALK_ATTRIBUTE = "heartsay.push_to_talk"
BUTTONS: dict[bytes, Button] = {each.encode(): each for each in get_args(Button)}
# A button's packet overtakes the last of the speech, which waits in a jitter buffer.
RELEASE_SECONDS = 0.25
# The greeting waits this long for the person to subscribe. One who only types may never do so.
SUBSCRIBE_SECONDS = 10.0
# Some gateways leave a key's tone in the audio. It is kept from Whisper, as are digits read aloud with the keys.
KEY_TONE_SECONDS = 1.0
# Faster than anyone types.
MESSAGES_PER_MINUTE = 60
# Above any keys and messages that a person can send while one is dealt with.
MAX_WAITING = 200
LAST_WORDS_SECONDS = 15.0
# The end of a line is still on its way to the person.
IN_FLIGHT_SECONDS = 0.7


@dataclass(frozen=True)
class WorkerState:
    """What every room on a worker shares."""

    runtime: Runtime
    accounts: Accounts
    server: LiveKitServer
    supervisor: CallSupervisor
    busy_speech: Samples
    """`BUSY`, synthesised once, so that turning someone away takes nothing from the calls in progress."""


class RoomCall:
    """One participant's call: their memory or a guest's, the greeting, sign-in by PIN, typed turns and the goodbye.

    It takes a place as it is made. Without one, the person is told to try again.
    """

    def __init__(
        self, worker: WorkerState, room: rtc.Room, publisher: Publisher, person: rtc.RemoteParticipant, job: str
    ) -> None:
        self._worker, self._room, self._publisher, self._person = worker, room, publisher, person
        self._by_telephone = person.kind in BY_TELEPHONE
        self.transport = RoomTransport(publisher.sending)
        self.transport.microphone.muted = person.attributes.get(PUSH_TO_TALK_ATTRIBUTE, "").lower() == "true"
        self._voice: rtc.LocalTrackPublication | None = None
        self._sender = TextSender(room, person.identity)
        self._rate = RateLimiter(MESSAGES_PER_MINUTE, "messages")
        self._captions = Captions(
            self._sender,
            person.identity,
            lambda: self.transport.their_track,
            lambda: self._voice.sid if self._voice else None,
        )
        self._sign_in: SignIn | None = None
        self._persona: str | None = None
        self._warned = False
        self._steps: asyncio.Queue[Step | None] = asyncio.Queue()
        self._reading: set[asyncio.Task[None]] = set()
        self._left, self._over = asyncio.Event(), asyncio.Event()
        self._slot = worker.supervisor.admit(reservation=job)

    @property
    def admitted(self) -> bool:
        """Whether the person holds one of the worker's places."""
        return self._slot in self._worker.supervisor.slots

    async def run(self) -> None:
        """Run the call to its end. A failure is logged, and not raised."""
        try:
            async with (
                aclosing(self.transport),
                self._sender,
                self._publisher.voice_for(self._person.identity, self.transport.source) as self._voice,
            ):
                conversation = await self._first_conversation() if self.admitted and not self._over.is_set() else None
                await (self._converse(conversation) if conversation else self._turn_away())
        except Exception as error:
            if not self._left.is_set():
                # The message may quote the person, so only the type is logged.
                logger.error("A call failed with %s: run `heartsay doctor`.", type(error).__name__)
        finally:
            self.end()
            self._publisher.set_state(self, None)
            await self._hang_up()
            if self._reading:
                await asyncio.wait(self._reading)

    def end(self) -> None:
        """End the call, with a goodbye if the person is still there. Their place is free at once."""
        self._over.set()
        self._steps.put_nowait(None)
        if self._slot:
            self._worker.supervisor.release(self._slot)

    def leave(self) -> None:
        """End the call of a person who has gone. Nothing more is sent, as their identity may pass to someone else."""
        self._left.set()
        self._sender.stopped = True
        if self._voice:
            self._publisher.withdraw(self._voice)
        self.end()

    def pressed(self, key: str) -> None:
        """Take a telephone's key. Keys from anyone else are ignored."""
        if self._by_telephone:
            self.transport.ignore_input(KEY_TONE_SECONDS)
            self._queue(partial(self._press, key))

    def pushed(self, word: bytes) -> None:
        """Take a packet from a push-to-talk button."""
        if button := BUTTONS.get(word):
            self._queue(partial(self._push, button))
        else:
            self._queue(self._refuse_button)

    def wrote(self, reader: rtc.TextStreamReader) -> None:
        """Take a typed turn, once all of it has arrived."""
        task = asyncio.create_task(self._read(reader))
        self._reading.add(task)
        task.add_done_callback(self._reading.discard)

    # The call.

    async def _first_conversation(self) -> Conversation | None:
        guest = self._by_telephone or self._person.attributes.get(GUEST_ATTRIBUTE, "").lower() == "true"
        try:
            self._persona = persona_in(self._room.metadata, self._worker.runtime.personas)
        except InputError as error:
            logger.error("%s", error)
            self._captions.error(str(error))
        return await self._conversation(None if guest else self._person.identity)

    async def _conversation(self, user: str | None) -> Conversation | None:
        try:
            return await asyncio.to_thread(
                self._worker.runtime.conversation, user, guest=user is None, persona=self._persona
            )
        except HeartsayError as error:
            logger.error("%s", error)
            return None

    async def _converse(self, conversation: Conversation) -> None:
        runtime = self._worker.runtime
        conversation.region_hint = region_of_number(self._person.attributes.get("sip.phoneNumber"))
        call = runtime.call_for(conversation, self._on_turn, self._on_event)
        call.reminding.held = True
        async with call.connected(self.transport):
            if self.transport.microphone.muted:
                await call.push_to_talk("release")
            self._publisher.set_state(self, "listening")
            await unless(self._over, self._answered())
            if not self._over.is_set():
                await self._greet(call)
                call.reminding.held = False
            while (step := await self._next_step()) and not self._over.is_set():
                await step(call)
            if not self._left.is_set():
                self.transport.ignore_input(LAST_WORDS_SECONDS)
                await self._announce(call, GOODBYE)
                await unless(self._left, until(call.is_idle), LAST_WORDS_SECONDS)
                await self._hang_up()
            self._publisher.set_state(self, None)

    async def _turn_away(self) -> None:
        self.end()
        async with self.transport:
            await unless(self._left, self._answered(), LAST_WORDS_SECONDS)
            self._captions.show(ReplyClause(BUSY))
            self._captions.written_line()
            self._captions.error(BUSY)
            await unless(self._left, self.transport.recite(self._worker.busy_speech), LAST_WORDS_SECONDS)
            await asyncio.sleep(IN_FLIGHT_SECONDS)

    async def _answered(self) -> None:
        """Wait until the person can hear, or has shown that they are there."""
        there = until(lambda: self._publisher.is_heard(self._voice) or (self.admitted and self._steps.qsize()))
        await unless(self._left, there, SUBSCRIBE_SECONDS)
        await until(lambda: self._person.attributes.get("sip.callStatus") not in ("ringing", "dialing"))

    async def _greet(self, call: Call) -> None:
        if not self._by_telephone:
            await self._announce(call, call.conversation.greeting())
            return
        self._sign_in = SignIn(self._worker.accounts, self._person.attributes.get("sip.phoneNumber"))
        call.conversation.greeting()  # the welcome says that this is an AI, so no reply needs to
        welcome = f"{WELCOME} {self._sign_in.prompt if self._is_alone() else NOT_PRIVATE}"
        await self._announce(call, call.conversation.persona.greeted(welcome))

    async def _announce(self, call: Call, text: str) -> None:
        await call.interrupt()
        self._captions.written_line()
        await call.announce(text)

    async def _hang_up(self) -> None:
        """A telephone that is left in a room hears silence, and pays for it."""
        if self._by_telephone and not self._left.is_set():
            await asyncio.sleep(IN_FLIGHT_SECONDS)
            self._left.set()
            with suppress(api.TwirpError, aiohttp.ClientError, OSError):
                await self._worker.server.hang_up(self._room.name, self._person.identity)

    def _on_event(self, event: CallEvent) -> None:
        self._captions.show(event)
        if isinstance(event, StateChanged) and not self._left.is_set():
            self._publisher.set_state(self, event.state)

    def _on_turn(self, turn: TurnResult) -> None:
        self._captions.turn(turn)
        if turn.error:
            logger.error("%s", turn.error)

    # What the person types and keys in, taken in order.

    def _queue(self, step: Step) -> None:
        if self._steps.qsize() < MAX_WAITING and not self._over.is_set():
            self._steps.put_nowait(step)

    async def _next_step(self) -> Step | None:
        try:
            async with asyncio.timeout(KEY_PAUSE_SECONDS if self._sign_in and self._sign_in.begun else None):
                return await self._steps.get()
        except TimeoutError:
            return partial(self._press, "#")

    async def _read(self, reader: rtc.TextStreamReader) -> None:
        try:
            self._queue(partial(self._type, await read_message(reader, self._rate)))
        except InputError as error:
            self._captions.error(str(error))

    async def _type(self, text: str, call: Call) -> None:
        try:
            self._captions.typed(text)
            await call.type(text)
        except InputError as error:
            self._captions.error(str(error))

    async def _push(self, button: Button, call: Call) -> None:
        if button == "release":
            await asyncio.sleep(RELEASE_SECONDS)
        await call.push_to_talk(button)

    async def _refuse_button(self, call: Call) -> None:
        self._captions.error("A button's packet holds press, release or hands_free.")

    async def _press(self, key: str, call: Call) -> None:
        if not (sign_in := self._sign_in):
            return
        if not self._is_alone():
            sign_in.clear()
            if not self._warned or call.is_idle():
                self._warned = True
                await self._announce(call, NOT_PRIVATE)
            return
        await call.interrupt()
        if sign_in.press(key):
            await self._announce(call, await self._try_pin(sign_in, call))

    async def _try_pin(self, sign_in: SignIn, call: Call) -> str:
        try:
            outcome = await asyncio.to_thread(sign_in.finish)
        except HeartsayError as error:
            logger.error("%s", error)
            return APOLOGY
        if outcome.user is not None:
            if not (conversation := await self._conversation(outcome.user)):
                return APOLOGY
            self._sign_in = None
            await call.switch(conversation)
            greeting = await asyncio.to_thread(conversation.greeting)
            if greeting == RESUMED:
                return f"{conversation.persona.named(outcome.say)} {greeting}"
            return conversation.persona.greeted(outcome.say)
        return outcome.say

    def _is_alone(self) -> bool:
        """LiveKit gives a caller's keys to everyone in the room."""
        return list(self._room.remote_participants) == [self._person.identity]

"""A Realtime session: the client's events become orders to a `Call`, and the call's events become the server's."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import NoReturn

from fastapi import WebSocket

from heartsay.dialogue import Move, ToolResult, TurnResult, region_of_locale
from heartsay.errors import InputError
from heartsay.llm import ToolCall
from heartsay.perception import tidy
from heartsay.rate_limit import RateLimiter
from heartsay.server.errors import Refusal, refusal_for
from heartsay.server.model_names import ModelName
from heartsay.server.realtime import schema
from heartsay.server.realtime.audio import BufferedTransport
from heartsay.server.realtime.items import Items
from heartsay.server.realtime.response import ResponseWriter
from heartsay.server.sockets import FRAMES_PER_MINUTE, MESSAGES_PER_MINUTE, SocketWatch, next_frame
from heartsay.server.state import ServerState
from heartsay.server.tools import new_id
from heartsay.server.voice_protocol import Outbox
from heartsay.voice import words_of
from heartsay.voice.events import CallEvent, ReplyClause, StateChanged, StateName, Transcribed
from heartsay.voice.session import Call
from heartsay.voice.states import Listening, Thinking
from heartsay.voice.supervisor import CallSlot
from heartsay.voice.turn_detection import Utterance
from heartsay_audio import RATE

# OpenAI's own least.
SHORTEST_COMMIT_SECONDS = 0.1


@dataclass
class _ToolRound:
    """A turn that has called tools, and what they have given so far."""

    words: str = ""
    calls: dict[str, ToolCall] = field(default_factory=dict)
    results: list[ToolResult] = field(default_factory=list)
    unreported: bool = False


class RealtimeCall:
    """Joins a `Call` to a Realtime client, until either side hangs up."""

    _call: Call

    def __init__(self, socket: WebSocket, outbox: Outbox, state: ServerState, slot: CallSlot, model: ModelName) -> None:
        self._socket, self._state, self._slot, self._persona = socket, state, slot, model.persona
        self._id, self._items, self._watch = new_id("sess"), Items(outbox), SocketWatch(socket, outbox, state, slot)
        self._session = schema.Session(type="realtime", model=model.name, output_modalities=["audio"], tools=[])
        self._transport = BufferedTransport(self._play)
        self._frames, self._messages = RateLimiter(FRAMES_PER_MINUTE), RateLimiter(MESSAGES_PER_MINUTE)
        self._speech: tuple[str, float] | None = None
        """While the person is speaking, the id that their turn will have, and when it began."""
        self._unanswered: dict[str, Utterance] = {}
        """By their ids, the person's items that wait for a `response.create`."""
        self._round = _ToolRound()
        self._wanted: schema.Respond | None = None
        """A `response.create` that waits for the person to finish, and for the reply to that."""
        self._starting: asyncio.Task[None] | None = None
        self._options: schema.Response | None = None
        """Those of the response that the client has asked for, until it ends."""
        self._response: ResponseWriter | None = None
        self._has_spoken = False

    async def run(self) -> NoReturn:
        """Run the call until it raises `HangUp` or fails. By then its turns are stored, and its conversation closed."""
        conversation = await self._state.open_conversation(self._slot.user, self._persona)
        conversation.region_hint = region_of_locale(self._socket.headers.get("accept-language"))
        self._call = call = self._state.runtime.call_for(conversation, self._turn, self._event)
        async with call.connected(self._transport):
            await self._slot.attach(call, self._state.open_conversation, self._drop_words)
            self._send_session("session.created")
            reading = asyncio.create_task(self._read())
            try:
                await self._watch.run(reading, call)
            finally:
                self._wanted = None
                reading.cancel()
                await asyncio.gather(*filter(None, (reading, self._starting)), return_exceptions=True)

    # From the client.

    async def _read(self) -> NoReturn:
        while True:
            frame = await next_frame(self._socket)
            self._frames.spend()
            event = None
            try:
                await self._obey(event := schema.parse(frame))
            except (InputError, Refusal) as error:
                self._refuse(error, schema.event_id_in(frame))
            if not isinstance(event, schema.Append):
                self._messages.spend()

    async def _obey(self, event: schema.ClientEvent) -> None:
        match event:
            case schema.Append():
                self._transport.append(event.audio, self._session.audio.input.format.type)
            case schema.Update():
                self._update(event.session)
            case schema.Buffer(type="input_audio_buffer.commit"):
                await self._commit()
            case schema.Buffer():
                self._transport.take()
                self._items.send("input_audio_buffer.cleared")
            case schema.Create():
                self._create(event)
            case schema.OfItem(type="conversation.item.retrieve"):
                self._items.send("conversation.item.retrieved", item=self._items.get(event.item_id))
            case schema.OfItem():
                self._items.delete(event.item_id)
                self._unanswered.pop(event.item_id, None)
            case schema.Truncate():
                await self._truncate(event)
            case schema.Respond():
                if self._response or self._wanted:
                    message = "A response is under way: wait for response.done, or cancel it."
                    raise Refusal(400, "conversation_already_has_active_response", message)
                self._authorize()
                self._wanted = event
                await self._respond()
            case schema.Cancel():
                await self._cancel(event.response_id)

    def _update(self, changes: schema.Session) -> None:
        session = self._session.updated(changes)
        if session.model != self._session.model:
            message = "The model cannot change: connect again with the one that you want."
            raise Refusal(400, "invalid_value", message, param="session.model")
        session.steering()
        self._session, self._transport.manual = session, session.audio.input.turn_detection is None
        if not self._response:
            self._steer(session)
        self._send_session("session.updated")

    async def _commit(self) -> None:
        """The turn is transcribed now, and the client's later events wait for that."""
        if not self._transport.manual:
            message = "With turn detection the server commits each turn: set turn_detection to null to do it yourself."
            raise Refusal(400, "input_audio_buffer_commit_empty", message)
        self._authorize()
        if len(audio := self._transport.take()) < SHORTEST_COMMIT_SECONDS * RATE:
            raise Refusal(400, "input_audio_buffer_commit_empty", "The buffer holds under 100 ms: append audio first.")
        item_id = new_id("item")
        with self._state.runtime.extraction.giving_way(self._slot.user):
            segments = await asyncio.to_thread(self._state.runtime.analyzer.analyze_recording, audio)
        self._add_speech(item_id, words_of(segments), len(audio) / RATE)
        if segments:
            self._keep_unanswered(item_id, Utterance(tuple(segments), time.time()))

    def _create(self, event: schema.Create) -> None:
        item = event.item
        if not isinstance(item, schema.Message):
            most = self._state.settings.max_text_chars
            shown = {key: text and text[:most] for key, text in item.model_dump().items()}
            self._items.add(shown, event.previous_item_id)
            if isinstance(item, schema.FunctionOutput) and (call := self._round.calls.pop(item.call_id, None)):
                self._round.results.append(ToolResult(call, shown["output"]))
                self._round.unreported = True
            return
        self._state.check_length(text := "\n".join(part.text for part in item.content))
        part = {"type": "output_text" if item.role == "assistant" else "input_text", "text": text}
        message = {"type": "message", "id": item.id, "role": item.role, "content": [part]}
        added = self._items.add(message, event.previous_item_id)
        if item.role == "assistant":
            # A client that reconnects sends its history again, which must not be stored again.
            self._unanswered.clear()
        elif item.role == "user" and (words := tidy(text)):
            self._keep_unanswered(added["id"], Utterance((), time.time(), typed=words))

    def _keep_unanswered(self, item_id: str, said: Utterance) -> None:
        self._state.check_length(" ".join(each.text for each in (*self._unanswered.values(), said)))
        self._unanswered[item_id] = said

    async def _respond(self) -> None:
        """Start the response that is wanted, unless that would talk over the person."""
        if not (event := self._wanted) or not isinstance(self._call.state, Listening):
            return
        self._wanted, tools = None, self._round
        options = (event.response or schema.Response()).over(self._session)
        try:
            if self._has_spoken and not (self._unanswered or tools.unreported):
                message = "There is nothing to answer: add a message, a tool's output or audio first."
                raise Refusal(400, "nothing_to_answer", message)
            self._steer(options, tuple(tools.results) if tools.unreported else ())
        except Refusal as refusal:
            self._refuse(refusal, event.event_id)
            return
        said, resumes = list(self._unanswered.values()), tools.unreported
        self._options, self._unanswered, tools.unreported = options, {}, False
        if any(each.typed for each in said):
            await self._call.type(" ".join(each.text for each in said))
        elif said:
            await self._call.answer(Utterance(tuple(part for each in said for part in each.segments), time.time()))
        elif resumes:
            await self._call.type(tools.words)
        else:
            self._call.greet()

    async def _cancel(self, response_id: str | None) -> None:
        if self._response and response_id in (None, self._response.id):
            await self._call.interrupt()
        elif self._wanted and not response_id:
            self._wanted = None
        else:
            # Clients know this one by its first words, and ignore it.
            raise Refusal(400, "response_cancel_not_active", "Cancellation failed: no such response is under way.")

    async def _truncate(self, event: schema.Truncate) -> None:
        if self._items.get(event.item_id).get("role") != "assistant":
            raise Refusal(400, "invalid_value", "Only a reply can be truncated: check item_id.", param="item_id")
        if self._response and self._response.message and self._response.message["id"] == event.item_id:
            self._transport.rewind(event.audio_end_ms / 1000)
            await self._call.interrupt()
        self._items.change(self._items.get(event.item_id), content=[{"type": "output_audio", "transcript": ""}])
        where = {"item_id": event.item_id, "content_index": 0, "audio_end_ms": event.audio_end_ms}
        self._items.send("conversation.item.truncated", **where)

    def _authorize(self) -> None:
        self._state.authorize(self._socket, self._socket.query_params.get("user"))

    def _steer(self, options: schema.Options, results: tuple[ToolResult, ...] = ()) -> None:
        self._call.conversation.steering = options.steering(results)
        self._call.set_aloud(options.aloud)

    def _refuse(self, error: Exception, event_id: str | None) -> None:
        self._items.send("error", error=refusal_for(error).body()["error"] | {"event_id": event_id})

    def _send_session(self, kind: str) -> None:
        profile, session = self._call.conversation.profile, self._session.to_json()
        allowed = {"user": self._slot.user, "memory": profile.remembers, "voice_emotion": profile.hears_emotion}
        self._items.send(kind, session=session | {"id": self._id, "object": "realtime.session"}, heartsay=allowed)

    # From the call.

    def _event(self, event: CallEvent) -> None:
        self._watch.note(event)
        if isinstance(event, StateChanged):
            self._state_changed(event.state)
        elif isinstance(event, Transcribed) and event.final:
            self._speech_stopped(event.text)
        elif isinstance(event, ReplyClause) and self._response:
            self._response.say(event)

    def _state_changed(self, state: StateName) -> None:
        if state == "hearing":
            self._speech = item_id, at = new_id("item"), self._transport.received_ms
            self._items.send("input_audio_buffer.speech_started", item_id=item_id, audio_start_ms=int(at))
        else:
            self._speech_stopped("")
        if self._response and state in ("hearing", "listening"):
            self._finish(self._response, "turn_detected" if state == "hearing" else "client_cancelled")
        if isinstance(self._call.state, Thinking):
            options, encoding = self._options or schema.Response().over(self._session), self._session.audio.output
            self._response = ResponseWriter(self._items, self._call.state.reply, options, encoding.format.type)
            self._has_spoken = True
        elif state == "listening" and self._wanted:
            self._starting = asyncio.create_task(self._respond())

    def _speech_stopped(self, words: str) -> None:
        if self._speech:
            (item_id, began), self._speech, now = self._speech, None, self._transport.received_ms
            self._items.send("input_audio_buffer.speech_stopped", item_id=item_id, audio_end_ms=int(now))
            if words:
                self._add_speech(item_id, words, (now - began) / 1000)

    def _add_speech(self, item_id: str, words: str, seconds: float) -> None:
        self._items.send("input_audio_buffer.committed", item_id=item_id, previous_item_id=self._items.last)
        item = self._items.add({"type": "message", "id": item_id, "role": "user", "content": [{"type": "input_audio"}]})
        self._items.change(item, content=[{"type": "input_audio", "transcript": words}])
        heard = {"item_id": item_id, "content_index": 0, "transcript": words}
        usage = {"type": "duration", "seconds": seconds}
        self._items.send("conversation.item.input_audio_transcription.completed", usage=usage, **heard)

    def _play(self, pcm: bytes) -> None:
        if self._response:
            self._response.play(pcm)

    def _finish(self, response: ResponseWriter, cancelled_by: str) -> None:
        self._response = self._options = None
        self._steer(self._session)
        if (calls := response.finish(cancelled_by)) and (plan := response.reply.plan):
            self._round = _ToolRound(plan.context.perception.transcript, calls, list(plan.steering.results))

    def _turn(self, turn: TurnResult) -> None:
        self._state.observe(self._slot, turn)
        if Move.FORGET in turn.policy.moves:
            self._drop_words()

    def _drop_words(self) -> None:
        """Memory has changed, and what was forgotten must not be retrieved, or stored again with a tool's result."""
        self._items.blank()
        self._round = _ToolRound()

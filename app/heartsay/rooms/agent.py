"""The agent in one room. Each person there gets a call of their own."""

import asyncio
from contextvars import Context
from functools import partial

from livekit import rtc
from livekit.agents.types import TOPIC_CHAT

from heartsay.rooms.call import BY_TELEPHONE, RoomCall, WorkerState
from heartsay.rooms.publisher import Publisher
from heartsay.rooms.waiting import until

PEOPLE = (rtc.ParticipantKind.PARTICIPANT_KIND_STANDARD, *BY_TELEPHONE)
# A client that names no source for its track means its microphone. A shared screen's sound is not the person.
MICROPHONES = (rtc.TrackSource.SOURCE_MICROPHONE, rtc.TrackSource.SOURCE_UNKNOWN)
# In the order of their codes in RFC 4733.
KEYS = "0123456789*#"
POLL_SECONDS = 0.2
TOPIC_BUTTON = "heartsay.button"


class RoomAgent:
    """Makes a `RoomCall` for each person in `room`, and passes it their track, keys and messages.

    `job` is the key of the place that was reserved for the room's first call.
    """

    def __init__(self, worker: WorkerState, room: rtc.Room, job: str) -> None:
        self._worker, self._room, self._job = worker, room, job
        self._publisher = Publisher(room, lambda: worker.supervisor.draining)
        self._calls: dict[str, RoomCall] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._gone = False
        room.on("disconnected", lambda reason: self.disconnected())
        room.register_text_stream_handler(TOPIC_CHAT, self._wrote)

    async def run(self) -> None:
        """Stay until the room or the worker ends, then end its calls and wait for them.

        It stays in an empty room, as LiveKit sends no new agent to someone who comes back.
        """
        room = self._room
        async with self._publisher:
            room.on("participant_connected", self._arrived)
            room.on("participant_disconnected", self._left)
            room.on("track_published", self._published)
            room.on("track_subscribed", self._subscribed)
            room.on("track_unsubscribed", self._unsubscribed)
            room.on("sip_dtmf_received", self._pressed)
            room.on("data_received", self._sent)
            for person in room.remote_participants.values():
                self._arrived(person)
            await until(self._is_over, POLL_SECONDS)
            room.off("participant_connected", self._arrived)
            for call in self._calls.values():
                call.end()
            await asyncio.gather(*self._running)

    def disconnected(self) -> None:
        """End every call without a goodbye, as the room has gone."""
        self._gone = True
        while self._calls:
            self._calls.popitem()[1].leave()

    def _is_over(self) -> bool:
        supervisor = self._worker.supervisor
        return self._gone or supervisor.closed or (supervisor.draining and not self._running)

    def _arrived(self, person: rtc.RemoteParticipant) -> None:
        if person.kind not in PEOPLE:
            return
        self._left(person)
        call = self._calls[person.identity] = RoomCall(self._worker, self._room, self._publisher, person, self._job)
        # Outside the job's context, LiveKit neither holds on to the session nor reports it anywhere.
        task = asyncio.create_task(call.run(), context=Context())
        self._running.add(task)
        task.add_done_callback(partial(self._finished, person.identity, call))
        for publication in person.track_publications.values():
            self._published(publication, person)

    def _left(self, person: rtc.RemoteParticipant) -> None:
        if call := self._calls.pop(person.identity, None):
            call.leave()

    def _finished(self, identity: str, call: RoomCall, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if self._calls.get(identity) is call:
            del self._calls[identity]

    def _admitted(self, identity: str) -> RoomCall | None:
        call = self._calls.get(identity)
        return call if call and call.admitted else None

    def _published(self, publication: rtc.RemoteTrackPublication, person: rtc.RemoteParticipant) -> None:
        is_voice = publication.kind == rtc.TrackKind.KIND_AUDIO and publication.source in MICROPHONES
        if is_voice and self._admitted(person.identity):
            publication.set_subscribed(True)

    def _subscribed(self, track: rtc.Track, publication: rtc.RemoteTrackPublication, person: rtc.Participant) -> None:
        if call := self._admitted(person.identity):
            call.transport.listen_to(track)

    def _unsubscribed(self, track: rtc.Track, publication: rtc.RemoteTrackPublication, person: rtc.Participant) -> None:
        if (call := self._admitted(person.identity)) and call.transport.their_track == publication.sid:
            call.transport.listen_to(None)

    def _pressed(self, dtmf: rtc.SipDTMF) -> None:
        if dtmf.participant and (call := self._admitted(dtmf.participant.identity)):
            call.pressed(dtmf.digit or KEYS[dtmf.code : dtmf.code + 1])

    def _sent(self, packet: rtc.DataPacket) -> None:
        if (
            packet.topic == TOPIC_BUTTON
            and packet.participant
            and (call := self._admitted(packet.participant.identity))
        ):
            call.pushed(packet.data)

    def _wrote(self, reader: rtc.TextStreamReader, identity: str) -> None:
        if call := self._admitted(identity):
            call.wrote(reader)
        else:
            reader.close()

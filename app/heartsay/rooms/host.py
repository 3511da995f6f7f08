"""The agent in one room. Each person there gets a call of their own."""

import asyncio
from contextvars import Context
from functools import partial

from livekit import rtc
from livekit.agents.types import TOPIC_CHAT

from heartsay.rooms.seat import BY_TELEPHONE, Seat
from heartsay.rooms.shared import Shared
from heartsay.rooms.stage import Stage
from heartsay.rooms.waiting import until

PEOPLE = (rtc.ParticipantKind.PARTICIPANT_KIND_STANDARD, *BY_TELEPHONE)
# A client that names no source for its track means its microphone. A shared screen's sound is not the person.
MICROPHONES = (rtc.TrackSource.SOURCE_MICROPHONE, rtc.TrackSource.SOURCE_UNKNOWN)
# In the order of their codes in RFC 4733.
KEYS = "0123456789*#"
LOOK_SECONDS = 0.2


class Host:
    def __init__(self, shared: Shared, room: rtc.Room, job: str) -> None:
        self._shared, self._room, self._job = shared, room, job
        self._stage = Stage(room, shared.capacity.draining.is_set)
        self._seats: dict[str, Seat] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._gone = False
        room.on("disconnected", lambda reason: self.disconnected())
        room.register_text_stream_handler(TOPIC_CHAT, self._wrote)

    async def run(self) -> None:
        """Stay while the room lasts, even when it is empty: LiveKit sends no new agent to someone who comes back."""
        room = self._room
        async with self._stage:
            room.on("participant_connected", self._arrived)
            room.on("participant_disconnected", self._left)
            room.on("track_published", self._published)
            room.on("track_subscribed", self._subscribed)
            room.on("track_unsubscribed", self._unsubscribed)
            room.on("sip_dtmf_received", self._pressed)
            for person in room.remote_participants.values():
                self._arrived(person)
            await until(self._is_over, LOOK_SECONDS)
            room.off("participant_connected", self._arrived)
            for seat in self._seats.values():
                seat.end()
            await asyncio.gather(*self._running)

    def disconnected(self) -> None:
        self._gone = True
        while self._seats:
            self._seats.popitem()[1].leave()

    def _is_over(self) -> bool:
        capacity = self._shared.capacity
        return self._gone or capacity.closing.is_set() or (capacity.draining.is_set() and not self._running)

    def _arrived(self, person: rtc.RemoteParticipant) -> None:
        if person.kind not in PEOPLE:
            return
        self._left(person)
        seat = self._seats[person.identity] = Seat(self._shared, self._room, self._stage, person, self._job)
        # Outside the job's context, LiveKit neither holds on to the session nor reports it anywhere.
        task = asyncio.create_task(seat.run(), context=Context())
        self._running.add(task)
        task.add_done_callback(partial(self._finished, person.identity, seat))
        for publication in person.track_publications.values():
            self._published(publication, person)

    def _left(self, person: rtc.RemoteParticipant) -> None:
        if seat := self._seats.pop(person.identity, None):
            seat.leave()

    def _finished(self, identity: str, seat: Seat, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if self._seats.get(identity) is seat:
            del self._seats[identity]

    def _seat(self, identity: str) -> Seat | None:
        seat = self._seats.get(identity)
        return seat if seat and seat.admitted else None

    def _published(self, publication: rtc.RemoteTrackPublication, person: rtc.RemoteParticipant) -> None:
        is_voice = publication.kind == rtc.TrackKind.KIND_AUDIO and publication.source in MICROPHONES
        if is_voice and self._seat(person.identity):
            publication.set_subscribed(True)

    def _subscribed(self, track: rtc.Track, publication: rtc.RemoteTrackPublication, person: rtc.Participant) -> None:
        if seat := self._seat(person.identity):
            seat.line.listen_to(track)

    def _unsubscribed(self, track: rtc.Track, publication: rtc.RemoteTrackPublication, person: rtc.Participant) -> None:
        if (seat := self._seat(person.identity)) and seat.line.their_track == publication.sid:
            seat.line.listen_to(None)

    def _pressed(self, dtmf: rtc.SipDTMF) -> None:
        if dtmf.participant and (seat := self._seat(dtmf.participant.identity)):
            seat.pressed(dtmf.digit or KEYS[dtmf.code : dtmf.code + 1])

    def _wrote(self, reader: rtc.TextStreamReader, identity: str) -> None:
        if seat := self._seat(identity):
            seat.wrote(reader)
        else:
            reader.close()

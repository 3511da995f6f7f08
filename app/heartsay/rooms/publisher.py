"""What the agent publishes in a room: a track for each person that only they may hear, and its state."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Self
from weakref import WeakSet

from livekit import rtc
from livekit.agents.types import ATTRIBUTE_AGENT_STATE

from heartsay.voice.events import StateName

# A request to a server that has gone is never answered.
ANSWER_SECONDS = 20.0


class Publisher:
    """Keeps the room's subscription rules and the agent's state up to date, inside `async with`.

    `leaving` says whether the agent is about to leave the room, when tracks need not be unpublished.
    """

    def __init__(self, room: rtc.Room, leaving: Callable[[], bool] = lambda: False) -> None:
        self._room, self._leaving = room, leaving
        self._subscribers: dict[rtc.LocalTrackPublication, str] = {}
        self._unpublishing: dict[rtc.LocalTrackPublication, asyncio.Task[None]] = {}
        self._subscribed: WeakSet[rtc.Track] = WeakSet()
        self._states: dict[object, StateName] = {}
        self._changed = asyncio.Event()
        self._reconnecting = False
        self.sending = asyncio.Event()
        """Set while the server is known to hold the rules on who hears what."""

    async def __aenter__(self) -> Self:
        self._room.on("local_track_subscribed", self._subscribed.add)
        self._room.on("reconnecting", lambda: self._connection_changed(reconnecting=True))
        self._room.on("reconnected", lambda: self._connection_changed(reconnecting=False))
        self._permit()
        self._changed.set()
        self._showing = asyncio.create_task(self._show())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._showing.cancel()
        await asyncio.wait([self._showing])

    @asynccontextmanager
    async def voice_for(self, identity: str, source: rtc.AudioSource) -> AsyncIterator[rtc.LocalTrackPublication]:
        """Publish a track that only `identity` may subscribe to, until the block ends.

        Raises `TimeoutError` if the server does not answer.
        """
        agent = self._room.local_participant
        track = rtc.LocalAudioTrack.create_audio_track("heartsay", source)
        options = rtc.TrackPublishOptions(source=rtc.TrackSource.SOURCE_MICROPHONE)
        async with asyncio.timeout(ANSWER_SECONDS):
            await self.sending.wait()
            publication = await agent.publish_track(track, options)
        self._subscribers[publication] = identity
        self._permit()
        try:
            yield publication
        finally:
            self.withdraw(publication)
            await self._unpublishing.pop(publication)

    def is_heard(self, publication: rtc.LocalTrackPublication | None) -> bool:
        """Whether its person has subscribed to this track."""
        return bool(publication and publication.track in self._subscribed)

    def withdraw(self, publication: rtc.LocalTrackPublication) -> None:
        """Take away the right to hear this track at once, and start to unpublish it."""
        if self._subscribers.pop(publication, None) is not None:
            self._permit()
            self._unpublishing[publication] = asyncio.create_task(self._unpublish(publication))

    async def _unpublish(self, publication: rtc.LocalTrackPublication) -> None:
        # Leaving removes every track anyway, and the SDK logs an error if it is negotiating just then.
        if self._room.isconnected() and not self._leaving():
            with suppress(TimeoutError, rtc.participant.UnpublishTrackError):
                await asyncio.wait_for(self._room.local_participant.unpublish_track(publication.sid), ANSWER_SECONDS)

    def set_state(self, call: object, state: StateName | None) -> None:
        """Note one call's state, or with None, that it has ended."""
        if state:
            self._states[call] = state
        else:
            self._states.pop(call, None)
        self._changed.set()

    def _permit(self) -> None:
        if not self._room.isconnected():
            return
        tracks: dict[str, list[str]] = {}
        for publication, identity in self._subscribers.items():
            tracks.setdefault(identity, []).append(publication.sid)
        rules = [
            rtc.ParticipantTrackPermission(participant_identity=identity, allow_all=False, allowed_track_sids=sids)
            for identity, sids in tracks.items()
        ]
        self._room.local_participant.set_track_subscription_permissions(
            allow_all_participants=False, participant_permissions=rules
        )

    def _connection_changed(self, *, reconnecting: bool) -> None:
        """A new connection starts with no rules, and gives the tracks new ids."""
        self._reconnecting = reconnecting
        self.sending.clear()
        if not reconnecting:
            self._permit()
            self._changed.set()

    def _state(self) -> str:
        """An agent has one state, so with several people it shows the busiest call's."""
        if not self._states:
            return "initializing"
        return next((state for state in ("speaking", "thinking") if state in self._states.values()), "listening")

    async def _show(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            if self._room.isconnected() and not self._reconnecting:
                # The answer also shows that the server has read the rules, which were sent before.
                await self._room.local_participant.set_attributes({ATTRIBUTE_AGENT_STATE: self._state()})
                if not self._reconnecting:
                    self.sending.set()

"""The LiveKit server: where it is, and what is asked of it outside a room."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Self
from urllib.parse import urlsplit

import aiohttp
from livekit import api

from heartsay.config import RoomSettings
from heartsay.errors import ConfigError

ANSWER_SECONDS = 15
# Long enough to paste into a client. A call that has begun outlasts it.
INVITATION_LIFE = timedelta(hours=1)
_REFUSED = (401, 403)


@dataclass(frozen=True)
class LiveKitServer:
    """A server's address and keys, and the name under which the worker registers there."""

    url: str
    api_key: str = field(repr=False)
    api_secret: str = field(repr=False)
    agent_name: str = ""

    @classmethod
    def from_settings(cls, settings: RoomSettings, environment: Mapping[str, str] = os.environ) -> Self:
        """Read the settings, or else LiveKit's usual variables. Raises `ConfigError` if one is missing or unusable."""
        secret = settings.api_secret.get_secret_value() if settings.api_secret else None
        given = {"url": settings.url, "api_key": settings.api_key, "api_secret": secret}
        found = {name: (own or environment.get(f"LIVEKIT_{name.upper()}", "")).strip() for name, own in given.items()}
        if missing := [name for name, value in found.items() if not value]:
            variables, names = (f"LIVEKIT_{name.upper()}" for name in missing), (f"room.{name}" for name in missing)
            raise ConfigError(
                f"The LiveKit server is not fully named: set {', '.join(variables)} ({', '.join(names)})."
            )
        agent_name = settings.agent_name or environment.get("LIVEKIT_AGENT_NAME", "")
        return cls(_checked_url(found["url"]), found["api_key"], found["api_secret"], agent_name)

    async def check(self) -> None:
        """Raise `ConfigError` for a wrong address or key. The worker itself would retry in silence for minutes."""
        try:
            async with self._client() as client:
                await client.room.list_rooms(api.ListRoomsRequest(names=["heartsay-check"]))
        except api.TwirpError as error:
            if error.status in _REFUSED:
                raise ConfigError(f"LiveKit at {self.url} refused the API key or secret: check both.") from None
            raise ConfigError(f"{self.url} answered {error.status}, unlike a LiveKit server: check it.") from None
        except (aiohttp.ClientError, OSError):
            raise ConfigError(f"LiveKit at {self.url} cannot be reached: start it, or check the address.") from None

    def invitation(self, room: str, user: str) -> str:
        """A token with which a client joins `room` as `user`, and so with that user's memory."""
        token = api.AccessToken(self.api_key, self.api_secret).with_identity(user).with_ttl(INVITATION_LIFE)
        token = token.with_grants(api.VideoGrants(room_join=True, room=room))
        if self.agent_name:
            dispatch = api.RoomAgentDispatch(agent_name=self.agent_name)
            token = token.with_room_config(api.RoomConfiguration(agents=[dispatch]))
        return token.to_jwt()

    async def hang_up(self, room: str, identity: str) -> None:
        """Remove a participant from a room, which ends a telephone call."""
        async with self._client() as client:
            await client.room.remove_participant(api.RoomParticipantIdentity(room=room, identity=identity))

    def _client(self) -> api.LiveKitAPI:
        timeout = aiohttp.ClientTimeout(total=ANSWER_SECONDS)
        return api.LiveKitAPI(self.url, self.api_key, self.api_secret, timeout=timeout, failover=False)


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("ws", "wss", "http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # Never repeated, as it may hold a password.
    if not usable or parts.username or parts.password or parts.query:
        raise ConfigError("The LiveKit server's address is not usable: write it as ws://HOST:PORT or wss://HOST.")
    return parts._replace(scheme=parts.scheme.replace("http", "ws")).geturl()

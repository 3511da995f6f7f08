"""Who is asking, and whose memory they may reach."""

from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from heartsay.accounts import Accounts, is_shared, is_token
from heartsay.config import Settings
from heartsay.errors import ConfigError
from heartsay.server.addresses import Addresses
from heartsay.server.errors import Refusal
from heartsay.server.peer import is_owner
from heartsay.server.rate import RateLimit

SUBPROTOCOL = "heartsay"
# A browser cannot set a WebSocket's headers, and a URL ends up in logs: the token comes as a second subprotocol.
TOKEN_SUBPROTOCOL = "heartsay.token."
# A proxy's account says nothing of who is behind it. Uvicorn also takes the client's address from the first of these.
RELAY_HEADERS = ("x-forwarded-for", "forwarded")


@dataclass(frozen=True)
class Visitor:
    token_needed: bool
    """Of this visitor. The server's owner may need none while others do."""
    user: str | None
    """Whose token came with the request. None without a valid one, and on a server that needs none."""
    shared: bool = False
    """Whether that token is a front end's, and so no one person's."""

    @property
    def signed_in(self) -> bool:
        return self.user is not None or not self.token_needed


class Access:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._accounts = settings, Accounts(settings.data_dir)
        self.addresses = Addresses(settings.server)
        self._rate = RateLimit(settings.server.requests_per_minute)
        self._locked = self._accounts.is_locked()
        if self.addresses.exposed and not self._accounts.has_tokens():
            raise ConfigError(
                "Other machines could reach this server, and nobody has a token: run `heartsay users add NAME` and "
                "`heartsay users token NAME` first, or serve on 127.0.0.1 without server.allowed_hosts."
            )

    async def identify(self, connection: HTTPConnection) -> Visitor:
        return await run_in_threadpool(self._visitor, connection)

    def require_token(self, connection: HTTPConnection, visitor: Visitor) -> None:
        if not visitor.signed_in:
            self.count_failure(connection)
            cause = "The token is missing or wrong"
            if not self._locked and not is_token(_token_in(connection)):
                cause = "Only the account of this machine that runs Heartsay gets in without a token"
            message = f"{cause}: send one from `heartsay users token` as Authorization: Bearer."
            raise Refusal(401, "invalid_api_key", message)

    def count_failure(self, connection: HTTPConnection) -> None:
        """Wrong tokens are limited by address. That never holds up a right one, which may share a proxy with them."""
        self._rate.spend(("address", connection.client.host if connection.client else None))

    def admit(self, connection: HTTPConnection, visitor: Visitor, user: str | None) -> str:
        self.require_token(connection, visitor)
        acting = visitor.user or user or self._settings.user
        self._rate.spend(acting)
        if user and visitor.shared:
            raise Refusal(403, "wrong_user", "This token is a front end's: it names its people only in chat requests.")
        if user and user != acting:
            raise Refusal(403, "wrong_user", "This token is another user's: it reaches only their own data.")
        return acting

    def _visitor(self, connection: HTTPConnection) -> Visitor:
        # It never goes back: removing the last user must not open a running server.
        if not self._locked and self._accounts.is_locked():
            self._locked = True
        token = _token_in(connection)
        if self._locked or is_token(token):
            return Visitor(True, self._accounts.user_for_token(token) if token else None, is_shared(token))
        # A kiosk shows no memories, and its browser often has an account of its own.
        return Visitor(not (self._settings.server.kiosk or _from_owner(connection)), None)


def _from_owner(connection: HTTPConnection) -> bool:
    """A call is checked again and again, and its other end stays the same."""
    if not hasattr(connection.state, "from_owner"):
        client, server = connection.client, connection.scope.get("server")
        relayed = any(name in connection.headers for name in RELAY_HEADERS)
        connection.state.from_owner = bool(client and server and not relayed and is_owner(client, server))
    return bool(connection.state.from_owner)


def _token_in(connection: HTTPConnection) -> str:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    offered: list[str] = connection.scope.get("subprotocols") or []
    return next((each.removeprefix(TOKEN_SUBPROTOCOL) for each in offered if each.startswith(TOKEN_SUBPROTOCOL)), "")

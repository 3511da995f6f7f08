"""Authentication: who is asking, and whose memory they may reach."""

import ipaddress
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from heartsay.accounts import Accounts, is_shared, is_token
from heartsay.config import Settings
from heartsay.errors import ConfigError
from heartsay.rate_limit import RateLimiter
from heartsay.server.addresses import Addresses
from heartsay.server.errors import Refusal

SUBPROTOCOL = "heartsay"
# A browser cannot set a WebSocket's headers, and a URL ends up in logs: the token comes as a second subprotocol.
TOKEN_SUBPROTOCOL = "heartsay.token."
# A proxy's account says nothing of who is behind it. Uvicorn also takes the client's address from the first of these.
RELAY_HEADERS = ("x-forwarded-for", "forwarded")

End = tuple[str, int]
"""An IP address and a port."""

ROOT = 0


@dataclass(frozen=True)
class Identity:
    """What a request's token, or its account on this machine, shows about the client."""

    token_needed: bool
    """Whether this client needs one. The server's owner may need none while others do."""
    user: str | None
    """Whose token came with the request. None without a valid one, and on a server that needs none."""
    shared: bool = False
    """Whether that token is a front end's, and so no one person's."""

    @property
    def signed_in(self) -> bool:
        """Whether the client may use the guarded routes."""
        return self.user is not None or not self.token_needed


class Authenticator:
    """Checks tokens and request rates. Raises `ConfigError` if other machines could reach a server with no tokens."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._accounts = settings, Accounts(settings.data_dir)
        self.addresses = Addresses(settings.server)
        self._rate = RateLimiter(settings.server.requests_per_minute)
        self._locked = self._accounts.is_locked()
        if self.addresses.exposed and not (self._accounts.has_tokens() or (settings.server.phone and self._locked)):
            raise ConfigError(
                "Other machines could reach this server, and nobody has a token: run `heartsay users add NAME` and "
                "`heartsay users token NAME` first, or serve on 127.0.0.1 without server.allowed_hosts."
            )

    async def identify(self, connection: HTTPConnection) -> Identity:
        """Look up the request's token. A missing or wrong one gives an identity that is not `signed_in`."""
        return await run_in_threadpool(self._identity, connection)

    def require_token(self, connection: HTTPConnection, identity: Identity) -> None:
        """Raise a 401 `Refusal` unless the client is signed in, or `RateLimitError` after too many such tries."""
        if not identity.signed_in:
            self.count_failure(connection)
            cause = "The token is missing or wrong"
            if not self._locked and not is_token(_token_in(connection)):
                cause = "Only the account of this machine that runs Heartsay gets in without a token"
            message = f"{cause}: send one from `heartsay users token` as Authorization: Bearer."
            raise Refusal(401, "invalid_api_key", message)

    async def redeem(self, connection: HTTPConnection, code: str) -> str:
        """The token for a code that signs in once. Raises a 401 `Refusal` if there is none."""
        if token := await run_in_threadpool(self._accounts.redeem, code):
            return token
        self.count_failure(connection)
        raise Refusal(401, "invalid_api_key", "That link has been used, or is over ten minutes old. Ask for a new one.")

    def count_failure(self, connection: HTTPConnection) -> None:
        """Wrong tokens are limited by address. That never holds up a right one, which may share a proxy with them."""
        self._rate.spend(("address", connection.client.host if connection.client else None))

    def authorize(self, connection: HTTPConnection, identity: Identity, user: str | None) -> str:
        """The user that a request acts as: the token's, else `user`, else the default. It counts against their rate.

        Raises a `Refusal` if a token is needed or is not `user`'s, and `RateLimitError` past the rate.
        """
        self.require_token(connection, identity)
        acting = identity.user or user or self._settings.user
        self._rate.spend(acting)
        if user and identity.shared:
            raise Refusal(403, "wrong_user", "This token is a front end's: it names its people only in chat requests.")
        if user and user != acting:
            raise Refusal(403, "wrong_user", "This token is another user's: it reaches only their own data.")
        return acting

    def _identity(self, connection: HTTPConnection) -> Identity:
        # It never goes back: removing the last user must not open a running server.
        if not self._locked and self._accounts.is_locked():
            self._locked = True
        token = _token_in(connection)
        if self._locked or is_token(token):
            return Identity(True, self._accounts.user_for_token(token) if token else None, is_shared(token))
        # A kiosk shows no memories, and its browser often has an account of its own.
        return Identity(not (self._settings.server.kiosk or _from_owner(connection)), None)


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


def is_owner(client: End, server: End) -> bool:
    """Whether a connection on loopback comes from the account of this machine that runs the server.

    False if the system cannot say. Root counts, as it can read the data folder anyway.
    """
    try:
        ends = _plain(client), _plain(server)
    except ValueError:
        return False
    if sys.platform == "linux":
        return _account_of(*ends) in (os.geteuid(), ROOT)
    return ends in _own_connections()


def _plain(end: End) -> End:
    """An IPv6 socket can hold an IPv4 connection, under another spelling of its address."""
    address = ipaddress.ip_address(end[0])
    return str(getattr(address, "ipv4_mapped", None) or address), end[1]


def _account_of(client: End, server: End) -> int | None:
    """Linux lists each socket's account, even that of a sandboxed browser whose open files cannot be listed."""
    port = f":{client[1]:04X} "
    for table in ("tcp", "tcp6"):
        with suppress(OSError), Path("/proc/net", table).open() as rows:
            for row in (each.split() for each in rows if port in each):
                local, remote, account, inode = row[1], row[2], row[7], row[9]
                # A socket that its program has closed has no inode, and may be listed as root's.
                if inode != "0" and (_listed(local), _listed(remote)) == (client, server):
                    return int(account)
    return None


def _listed(field: str) -> End:
    """The address is in hexadecimal words of 32 bits, each in the machine's byte order."""
    words, _, port = field.partition(":")
    packed = b"".join(int(words[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(words), 8))
    return _plain((str(ipaddress.ip_address(packed)), int(port, 16)))


def _own_connections() -> Iterator[tuple[End, End]]:
    account = psutil.Process().username()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            for each in process.net_connections("tcp") if process.username() == account else ():
                if each.laddr and each.raddr:
                    yield _plain(each.laddr), _plain(each.raddr)

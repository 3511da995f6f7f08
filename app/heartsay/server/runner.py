"""The server on its socket: binding, TLS, and a shutdown that lets calls finish."""

import asyncio
import errno
import os
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Self

import uvicorn

from heartsay.config import ServerSettings
from heartsay.errors import ConfigError
from heartsay.runtime import Runtime
from heartsay.server.app import create_app
from heartsay.server.state import ServerState

# Once calls and turns are drained, only slow readers are left to wait for.
LAST_REQUESTS_SECONDS = 10
# Longer than clients and proxies keep an idle connection, so that they never send on one that is being closed.
KEEP_ALIVE_SECONDS = 75
# No message on a WebSocket needs more: it is 30 seconds of audio.
MAX_MESSAGE_BYTES = 1_000_000
_BIND_FIXES = {
    errno.EADDRINUSE: "choose another --port, or 0 for any free one",
    errno.EACCES: "choose a --port above 1023",
}


class Server(uvicorn.Server):
    """Serves the app at `url`. Use it in a `with` block, which frees the port.

    Making one checks the settings and takes the port, so that a mistake raises `ConfigError` before the models load.
    """

    def __init__(self, runtime: Runtime) -> None:
        settings = runtime.settings.server
        self.app, tls = create_app(runtime), _tls(settings)
        self.state: ServerState = self.app.state.server
        self.on_network = self.state.auth.addresses.on_network
        """Whether it listens on more than loopback."""
        super().__init__(
            uvicorn.Config(
                self.app,
                loop="asyncio",
                lifespan="on",
                # The access log would name users.
                access_log=False,
                log_config=None,
                server_header=False,
                ws_max_size=MAX_MESSAGE_BYTES,
                ws_per_message_deflate=False,
                timeout_keep_alive=KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=LAST_REQUESTS_SECONDS,
                ssl_context_factory=(lambda *_: tls) if tls else None,
            )
        )
        self._socket = _bind(settings)
        host, self.port = self._socket.getsockname()[:2]
        host = {"0.0.0.0": "localhost", "::": "localhost"}.get(host, f"[{host}]" if ":" in host else host)
        self.url = f"{'https' if tls else 'http'}://{host}:{self.port}"
        self._on_ready: Callable[[], None] = lambda: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._socket.close()

    def serve_until_stopped(self, on_ready: Callable[[], None]) -> None:
        """Serve until SIGINT or SIGTERM, or until `should_exit` is set. `on_ready` is called once it answers."""
        self._on_ready = on_ready
        self.run([self._socket])

    @contextmanager
    def in_background(self) -> Iterator[Self]:
        """Serve on another thread for a while, then shut down as on a signal."""
        ready = threading.Event()
        thread = threading.Thread(target=self.serve_until_stopped, args=[ready.set], name="heartsay-server")
        with self:
            thread.start()
            try:
                while not ready.wait(0.05):
                    if not thread.is_alive():
                        raise ConfigError("The server did not start: see the messages above.")
                yield self
            finally:
                self.should_exit = True
                thread.join()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Uvicorn would cut every WebSocket at once.
        draining = asyncio.create_task(self.state.drain())
        while not draining.done() and not self.force_exit:
            await asyncio.wait([draining], timeout=0.1)
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second signal stops the waiting. Uvicorn's own handler would raise the first again after a clean stop."""
        self.force_exit, self.should_exit = self.should_exit, True


def _bind(settings: ServerSettings) -> socket.socket:
    """A client that connects while the models load waits for them."""
    where = f"Cannot listen on {settings.host} port {settings.port}"
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise ConfigError(f"{where} (unknown address): give --host an address of this machine.") from None
    family, kind, protocol, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    try:
        bound = socket.socket(family, kind, protocol)
        try:
            if os.name == "posix":
                bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            bound.bind(address)
            bound.listen()
        except OSError:
            bound.close()
            raise
    except OSError as error:
        fix = _BIND_FIXES.get(error.errno or 0, "give --host an address of this machine")
        raise ConfigError(f"{where} ({error.strerror}): {fix}.") from None
    return bound


def _tls(settings: ServerSettings) -> ssl.SSLContext | None:
    cert, key = settings.tls_cert, settings.tls_key
    if not cert:
        if key:
            raise ConfigError("--tls-key has no certificate: add --tls-cert.")
        return None

    def refuse_passphrase() -> str:
        raise ConfigError(f"The key in {key or cert} has a passphrase: remove it with `openssl pkey`.")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        for path in filter(None, (cert, key)):
            path.open("rb").close()
        context.load_cert_chain(cert, key, refuse_passphrase)
    except ssl.SSLError as error:
        if error.reason == "KEY_VALUES_MISMATCH":
            raise ConfigError(f"The key in {key or cert} is not that of {cert}: give the two that match.") from None
        files = f"{cert} and {key} do" if key else f"{cert} does"
        raise ConfigError(f"{files} not hold a PEM certificate and its key: check --tls-cert and --tls-key.") from None
    except OSError as error:
        raise ConfigError(f"{error.filename or cert} cannot be read ({error.strerror}): check the path.") from None
    return context

"""What every request passes before it reaches a route, so that a new route is guarded without asking to be."""

import asyncio
import re
import time
from urllib.parse import quote, unquote_to_bytes

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from heartsay.server.errors import Refusal, refusal_for
from heartsay.server.state import ServerState

# These need a token, wherever tokens are in use. The rest is the page, the docs and the health check.
GUARDED = ("/v1/", "/metrics")
WHO_AM_I = "/v1/me"
# This route reads its own body, a piece at a time and within its own limit.
UPLOAD = re.compile(r"/v1/users/[^/]+/import")
# The largest body takes this long on a poor mobile connection.
BODY_SECONDS = 60.0
# A call goes on for at most this long after its token is revoked.
RECHECK_SECONDS = 5.0
POLICY_VIOLATION = 1008

CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src 'self' blob:; "
    "font-src 'self'; connect-src 'self'; worker-src 'self'; manifest-src 'self'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
SECURITY_HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "microphone=(self), camera=(), geolocation=()",
    "Cache-Control": "no-store",
}


class SecurityMiddleware:
    """Checks Host, Origin, token and size, in that order, and adds the security headers.

    It turns any error of a route into a response, through `refusal_for`.
    """

    def __init__(self, app: ASGIApp, state: ServerState) -> None:
        self._app, self._state = app, state

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        answered = False

        async def send_secured(message: Message) -> None:
            nonlocal answered
            answered = True
            if message["type"].endswith("http.response.start"):
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
                self._state.metrics.answered(getattr(scope.get("route"), "path", None), message["status"])
            await send(message)

        try:
            self._check_source(scope)
            await self._app(scope, await self._authorize(scope, receive), send_secured)
        except Exception as error:
            refusal = refusal_for(error)
            if answered:
                return
            if scope["type"] == "http" or "websocket.http.response" in scope.get("extensions", {}):
                await refusal.response(self._cors(scope))(scope, receive, send_secured)
            else:
                await send({"type": "websocket.close", "code": POLICY_VIOLATION})

    def _check_source(self, scope: Scope) -> None:
        headers, addresses = Headers(scope=scope), self._state.auth.addresses
        host = headers.get("host", "")
        if not addresses.knows_host(host):
            raise Refusal(403, "foreign_host", "Heartsay does not answer to this Host: add it to server.allowed_hosts.")
        if "origin" in headers:
            trusted = addresses.trusts_origin(headers["origin"], host)
        else:
            # An image or a script on another site sends no Origin. A link from there may open the page.
            is_link = headers.get("sec-fetch-dest") == "document" and not scope["path"].startswith(GUARDED)
            trusted = is_link or headers.get("sec-fetch-site") not in ("cross-site", "same-site")
        if not trusted:
            message = "Other web pages may not use Heartsay: add this one to server.allowed_origins if it is yours."
            raise Refusal(403, "foreign_origin", message)

    def _cors(self, scope: Scope) -> dict[str, str]:
        """A listed page may read why it was refused."""
        origin = Headers(scope=scope).get("origin", "")
        return {"Access-Control-Allow-Origin": origin} if self._state.auth.addresses.lists_origin(origin) else {}

    async def _authorize(self, scope: Scope, receive: Receive) -> Receive:
        connection, auth = HTTPConnection(scope), self._state.auth
        # A browser asks with OPTIONS before it will send a token. No route takes that method.
        if scope["path"].startswith(GUARDED) and scope.get("method") != "OPTIONS":
            connection.state.identity = identity = await auth.identify(connection)
            if scope["path"] != WHO_AM_I:
                auth.require_token(connection, identity)
            scope["path"] = _still_escaped(scope)
            if scope["type"] == "websocket":
                return self._while_signed_in(connection, receive)
        if scope["type"] != "http" or (scope["method"] == "POST" and UPLOAD.fullmatch(scope["path"])):
            return receive
        waiting = [await self._whole_body(connection, receive)]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        return replay

    def _while_signed_in(self, connection: HTTPConnection, receive: Receive) -> Receive:
        """A socket outlives its handshake, and must not outlive its token."""
        auth, checked_at = self._state.auth, time.monotonic()

        async def checked() -> Message:
            nonlocal checked_at
            message = await receive()
            if message["type"] == "websocket.receive" and time.monotonic() - checked_at >= RECHECK_SECONDS:
                checked_at = time.monotonic()
                auth.require_token(connection, await auth.identify(connection))
            return message

        return checked

    async def _whole_body(self, connection: HTTPConnection, receive: Receive) -> Message:
        most = self._state.settings.max_body_kb
        too_large = Refusal(413, "body_too_large", f"The body is over the limit of {most:,} kB: send less.")
        declared = connection.headers.get("content-length", "")
        if declared.isdecimal() and int(declared) > most * 1000:
            raise too_large
        body = bytearray()
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while (message := await receive())["type"] == "http.request":
                    body += message.get("body", b"")
                    if len(body) > most * 1000:
                        raise too_large
                    if not message.get("more_body"):
                        return {"type": "http.request", "body": bytes(body)}
        except TimeoutError:
            raise Refusal(408, "body_too_slow", "The body took too long to arrive: send it again.") from None
        return message


def _still_escaped(scope: Scope) -> str:
    """The path with each segment escaped, so that a slash in an id is not a step in the route."""
    raw: bytes = scope.get("raw_path") or quote(scope["path"]).encode()
    return "/".join(quote(unquote_to_bytes(segment), safe="") for segment in raw.partition(b"?")[0].split(b"/"))

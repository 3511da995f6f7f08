"""`heartsay serve`, `heartsay mcp` and `heartsay room`."""

import gc
import signal
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from heartsay import heap
from heartsay.cli.command import Command, Invocation, setting
from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.users import show_link
from heartsay.errors import InputError

if TYPE_CHECKING:
    from heartsay.rooms import LiveKitServer
    from heartsay.server import Server

app = Typer()


@app.command(cls=Command)
def serve(
    ctx: Invocation,
    port: Annotated[
        str | None, setting("server.port", "--port", "N", "8000 by default, or 0 for any free one.")
    ] = None,
    host: Annotated[
        str | None, setting("server.host", "--host", "ADDRESS", "127.0.0.1 by default. Beyond it, users need tokens.")
    ] = None,
    tls_cert: Annotated[
        str | None, setting("server.tls_cert", "--tls-cert", "FILE", "A PEM certificate, to serve HTTPS.")
    ] = None,
    tls_key: Annotated[
        str | None, setting("server.tls_key", "--tls-key", "FILE", "Its key, unless the same file holds it.")
    ] = None,
    kiosk: Annotated[
        bool, setting("server.kiosk", "--kiosk", None, "For a shared screen: all are guests, and nothing is stored.")
    ] = False,
    phone: Annotated[
        bool, setting("server.phone", "--phone", None, "Serve HTTPS at home, and show a QR code that signs --user in.")
    ] = False,
) -> None:
    """Serve the page, the HTTP API and the voice WebSocket."""
    with heap.importing():
        from heartsay.server import Server
        from heartsay.server.kiosk import without_stores

    runtime, terminal = ctx.runtime, ctx.terminal
    addresses = _open_to_phones(ctx) if runtime.settings.server.phone else []
    settings = runtime.settings.server
    with Server(runtime) as server, ExitStack() as stack:
        terminal.status("Loading the models")
        if settings.kiosk:
            stack.enter_context(without_stores(runtime))
        # Nobody is there to start a kiosk again, so it serves its screen while it waits for an LLM's server.
        runtime.warm_up(check=not settings.kiosk)
        if settings.kiosk:
            server.state.llm_watch.answers()

        def ready() -> None:
            address = {"url": server.url, "host": settings.host, "port": server.port, "kiosk": settings.kiosk}
            links = _links(ctx, addresses[0], server) if addresses else {}
            terminal.result(address | links, plain(f"Heartsay is ready at {server.url}", "bold cyan"))
            terminal.show(plain(f"The API is at {server.url}/v1, and its docs at /docs. Ctrl+C stops it.", "dim"))
            if links:
                show_link(terminal, links["phone_link"], runtime.settings.user)
                terminal.note(f"To sign in on this machine, open {links['own_link']}")
            if addresses[1:]:
                terminal.note(f"If the phone cannot connect, give --host one of {', '.join(addresses[1:])}.")
            if server.on_network and not settings.tls_cert:
                terminal.note(
                    "Without TLS, here or in a proxy, tokens travel unencrypted and phones get no microphone."
                )

        server.serve_until_stopped(ready)


def _open_to_phones(ctx: Invocation) -> list[str]:
    """Change the settings to HTTPS on the home network, behind tokens. Gives the addresses, the likeliest first."""
    from heartsay.accounts import Accounts
    from heartsay.server import phone
    from heartsay.server.addresses import is_loopback

    usual = ctx.runtime.settings
    host = "0.0.0.0" if is_loopback(usual.server.host) and "server.host" not in ctx.flags else usual.server.host
    addresses = phone.addresses_for(host)
    changes = {"host": host, "tls_cert": usual.server.tls_cert or phone.certificate(usual.data_dir, addresses)}
    Accounts(usual.data_dir).lock(usual.user)
    ctx.runtime.settings = usual.model_copy(update={"server": usual.server.model_copy(update=changes)})
    return addresses


def _links(ctx: Invocation, address: str, server: "Server") -> dict[str, str]:
    from heartsay.accounts import Accounts
    from heartsay.server.phone import pairing_link, url_at

    settings = ctx.runtime.settings
    accounts, urls = Accounts(settings.data_dir), {"phone_link": url_at(address, server.port), "own_link": server.url}
    return {name: pairing_link(url, accounts.new_pairing(settings.user)) for name, url in urls.items()}


@app.command(cls=Command)
def mcp(ctx: Invocation) -> None:
    """Offer one user's memory to another assistant, over MCP."""
    from heartsay.mcp_server import MemoryTools, memory_server

    memory_server(MemoryTools(ctx.runtime, named="user" in ctx.flags)).run()


@app.command(cls=Command)
def room(
    ctx: Invocation,
    url: Annotated[str | None, setting("room.url", "--url", "URL", "The server, as in ws://127.0.0.1:7880.")] = None,
    max_calls: Annotated[str | None, setting("room.max_calls", "--max-calls", "N", "How many people at once.")] = None,
    drain: Annotated[
        int, Option(min=0, metavar="SECONDS", help="How long calls may go on once it is told to stop.")
    ] = 30,
    invite: Annotated[
        str | None, Option(metavar="ROOM", help="Print a token that lets --user join this room, and stop.")
    ] = None,
) -> None:
    """Take WebRTC and telephone calls for a LiveKit server."""
    import asyncio

    from heartsay.accounts import Accounts
    from heartsay.rooms import LiveKitServer, RoomWorker

    runtime, terminal = ctx.runtime, ctx.terminal
    server = LiveKitServer.from_settings(runtime.settings.room)
    if invite is not None:
        _invite(server, invite.strip(), runtime.settings.user, terminal)
        return
    # Whatever can be refused is, before the models load.
    Accounts(runtime.settings.data_dir).all()
    asyncio.run(server.check())
    terminal.status("Loading the models")
    runtime.warm_up()
    worker = RoomWorker(runtime, server, drain)
    # A full collection of all that is loaded would leave a gap in every caller's audio.
    gc.freeze()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: worker.stop())

    def ready(health_port: int) -> None:
        settings = runtime.settings.room
        terminal.result(
            {"event": "ready", "url": server.url, "max_calls": settings.max_calls, "health_port": health_port},
            plain(f"Waiting for calls from {server.url}, up to {settings.max_calls} at once. Ctrl+C stops."),
        )

    asyncio.run(worker.run(ready))


def _invite(server: "LiveKitServer", name: str, user: str, terminal: Terminal) -> None:
    if not name:
        raise InputError("The room's name is empty: give one after --invite.")
    token = server.invitation(name, user)
    terminal.result({"url": server.url, "room": name, "user": user, "token": token}, None)
    if not terminal.as_json:
        print(token, flush=True)  # alone and unwrapped, for a script to take
        terminal.note(f"For an hour, that token lets a LiveKit client join {name} at {server.url} as {user}.")

"""`heartsay room`."""

import asyncio
import gc
import signal
from argparse import Namespace

from heartsay.accounts import Accounts
from heartsay.cli.terminal import Terminal, plain
from heartsay.errors import InputError
from heartsay.rooms import LiveKitServer, RoomWorker
from heartsay.runtime import Runtime


def room(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    server = LiveKitServer.from_settings(runtime.settings.room)
    if options.invite is not None:
        _invite(server, options.invite.strip(), runtime.settings.user, terminal)
        return
    # Whatever can be refused is, before the models load.
    Accounts(runtime.settings.data_dir).all()
    asyncio.run(server.check())
    terminal.status("Loading the models")
    runtime.warm_up()
    worker = RoomWorker(runtime, server, options.drain)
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


def _invite(server: LiveKitServer, name: str, user: str, terminal: Terminal) -> None:
    if not name:
        raise InputError("The room's name is empty: give one after --invite.")
    token = server.invitation(name, user)
    terminal.result({"url": server.url, "room": name, "user": user, "token": token}, None)
    if not terminal.as_json:
        print(token, flush=True)  # alone and unwrapped, for a script to take
        terminal.note(f"For an hour, that token lets a LiveKit client join {name} at {server.url} as {user}.")

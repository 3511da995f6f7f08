"""`heartsay talk`."""

import asyncio
import gc
import os
import signal
from argparse import Namespace
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.views import report_spoken, rows, table
from heartsay.dialogue import TurnResult
from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay_audio import Samples
from heartsay_audio.files import read_audio, write_audio


def talk(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    if options.list_devices:
        _list_devices(terminal)
    elif options.inputs:
        # Every file is checked before anything is loaded or stored.
        recordings = [(path, read_audio(path)) for path in options.inputs]
        check_output(options.out, options.inputs)
        run_until_stopped(_from_files(recordings, options.out, runtime, terminal))
    elif options.out:
        raise InputError("--out holds the replies to recordings: give those with --in.")
    else:
        with suppress(KeyboardInterrupt):  # the usual way to end a conversation
            run_until_stopped(_live(options, runtime, terminal))


def check_output(out: Path | None, inputs: Sequence[Path] = ()) -> None:
    if out is None:
        return
    if out.is_dir() or not out.parent.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):
        raise InputError(f"{out} cannot be written: name a file in a folder that exists and is yours.")
    if out.exists() and any(out.samefile(each) for each in inputs):
        raise InputError(f"{out} is also an input, and would be lost: choose another name for --out.")


def run_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """Run a conversation. Being told to terminate ends it as Ctrl+C does, with its turns stored."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    # A job started in the background inherits an ignored Ctrl+C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    asyncio.run(work)


async def _from_files(
    recordings: Sequence[tuple[Path, Samples]], out: Path | None, runtime: Runtime, terminal: Terminal
) -> None:
    from heartsay.voice.transports import RecordedTransport

    turns: list[TurnResult] = []

    def on_turn(turn: TurnResult) -> None:
        turns.append(turn)
        report_spoken(terminal, turn)

    terminal.status("Loading the models")
    call, line = runtime.call(on_turn), RecordedTransport()
    try:
        async with call.connected(line):
            for path, audio in recordings:
                terminal.status(f"Listening to {path.name}")
                before = len(turns)
                await line.play(audio)
                await line.until(call.is_idle)
                if len(turns) == before:
                    terminal.note(f"No speech was heard in {path}.")
    finally:
        if out:
            write_audio(out, line.recording(), line.output_rate)


async def _live(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay.voice.transports.device import DeviceTransport, find_device

    microphone = find_device("input", options.input_device)
    loudspeaker = find_device("output", options.output_device)
    terminal.status("Loading the models")
    runtime.llm.check()
    call = runtime.call(partial(report_spoken, terminal))
    line = DeviceTransport(microphone, loudspeaker, cancel_echo=runtime.settings.turns.echo_cancellation)
    async with call.connected(line):
        # A full collection of all that is loaded would hold up the sound callbacks for longer than their buffer.
        gc.freeze()
        terminal.note(f"Listening on {microphone.name}, speaking on {loudspeaker.name}. Ctrl+C ends the conversation.")
        terminal.show(rows([("Heartsay", plain(call.greet(), "bold cyan")), ("", plain(""))]))
        await line.until_lost()


def _list_devices(terminal: Terminal) -> None:
    from heartsay.voice.transports.device import list_devices

    listing = table("number", "name", "use")
    for device in list_devices():
        terminal.result(device, None)
        use = " and ".join(way for way in ("input", "output") if device[way])
        listing.add_row(str(device["index"]), plain(device["name"]), use)
    terminal.show(listing if listing.row_count else "There are no sound devices.")

"""Push-to-talk in a terminal, which reports no key's release: each Enter presses or releases in turn."""

import asyncio
import os
import sys
import threading
from contextlib import suppress

from heartsay.cli.terminal import Terminal
from heartsay.voice.session import Call

# The end of a word is still in the sound card's buffer when the key goes down.
RELEASE_SECONDS = 0.15
POLL_SECONDS = 0.1


async def follow_enter(call: Call, terminal: Terminal) -> None:
    """Work the call's button from standard input. When that ends, return once any last turn has been answered."""
    loop, entered = asyncio.get_running_loop(), asyncio.Queue[bool]()

    def read() -> None:
        # Unbuffered, as a thread that held the buffer's lock would abort the interpreter's exit.
        with suppress(RuntimeError):  # the loop has closed
            with suppress(OSError):
                while typed := os.read(sys.stdin.fileno(), 1024):
                    for _ in range(typed.count(b"\n")):
                        loop.call_soon_threadsafe(entered.put_nowait, True)
            loop.call_soon_threadsafe(entered.put_nowait, False)

    threading.Thread(target=read, name="heartsay-enter", daemon=True).start()
    await call.push_to_talk("release")
    terminal.note("Press Enter to speak.")
    while await entered.get():
        await call.push_to_talk("press")
        terminal.note("Listening. Press Enter when you have finished.")
        more = await entered.get()
        await asyncio.sleep(RELEASE_SECONDS)
        await call.push_to_talk("release")
        if not more:
            break
    while True:
        await asyncio.sleep(POLL_SECONDS)
        if call.is_idle():
            return

"""`heartsay consent`."""

from argparse import Namespace

from heartsay.cli.terminal import Terminal, plain
from heartsay.dialogue.consent import change_consent
from heartsay.runtime import Runtime


def consent(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    user, wanted = runtime.settings.user, {"on": True, "off": False}
    now = change_consent(
        runtime.memory, user, remember=wanted.get(options.memory), voice_emotion=wanted.get(options.voice_emotion)
    )
    memory, voice = ("on" if each else "off" for each in (now.memory, now.voice_emotion))
    terminal.result(
        {"user": user} | now.model_dump(), plain(f"For {user}, memory is {memory} and voice emotion is {voice}.")
    )
    if options.memory == "off":
        terminal.show("What is already stored stays until `heartsay memory forget --all --yes`.")

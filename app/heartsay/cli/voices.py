"""`heartsay voices`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from heartsay.cli.command import Command, Invocation, check_output
from heartsay.cli.terminal import plain, table
from heartsay.errors import DeviceError, InputError

if TYPE_CHECKING:
    from heartsay.runtime import Runtime
    from heartsay.voice.manner import Manner

DEFAULT = "default"
SAMPLE = "Hello, I'm Heartsay. This is how I sound. Take your time, and tell me about your day."

app = Typer()


@app.command(cls=Command)
def voices(
    ctx: Invocation,
    hear: Annotated[str | None, Option(metavar="NAME", help="Play a sample of this voice.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the sample here, and do not play it.")] = None,
    use: Annotated[str | None, Option(metavar="NAME", help='Speak to the user in this voice, or "default".')] = None,
    pace: Annotated[float | None, Option(metavar="N", help="The user's pace, from 0.6 to 1.4.")] = None,
    volume: Annotated[float | None, Option(metavar="N", help="The user's loudness, from 0.25 to 2.5.")] = None,
) -> None:
    """List the voices, hear one, or choose one. A voice is downloaded when it is first named."""
    from heartsay.dialogue.profile import MANNER_KEY
    from heartsay.models import CHOICES
    from heartsay.voice.manner import Manner

    runtime, terminal = ctx.runtime, ctx.terminal
    if unknown := [name for name in (hear, use) if name not in (None, DEFAULT, *CHOICES)]:
        raise InputError(f"There is no voice {unknown[0]!r}: `heartsay voices` lists them.")
    if out and not hear:
        raise InputError("--out holds a sample: name its voice with --hear.")
    check_output(out)
    manner = Manner.from_bytes(runtime.memory.get_state(runtime.settings.user, MANNER_KEY))
    if asked := {name: it for name, it in (("voice", use), ("pace", pace), ("volume", volume)) if it is not None}:
        manner = _choose(runtime, manner.model_dump() | asked | ({"voice": None} if use == DEFAULT else {}))
    if hear:
        _play(ctx, hear, manner, out)
    installed, usual = runtime.installed_voices(), runtime.default_voice()
    in_use = manner.voice if manner.voice in installed else usual
    listing = table("voice", "sounds like", "engine", "state")
    for name, (engine, about) in CHOICES.items():
        ready, used = name in installed, name == in_use
        terminal.result({"voice": name, "about": about, "engine": engine, "installed": ready, "in_use": used}, None)
        state = plain("in use", "green") if used else plain("ready") if ready else plain("not downloaded", "dim")
        listing.add_row(name, about, engine, state)
    terminal.show(listing)
    summary = f"{runtime.settings.user} hears {in_use}, at pace {manner.pace:g} and volume {manner.volume:g}."
    terminal.result({"user": runtime.settings.user, **manner.model_dump(), "default": usual}, plain(summary))


def _choose(runtime: "Runtime", wanted: dict[str, object]) -> "Manner":
    from pydantic import ValidationError

    from heartsay.dialogue.consent import read_consent
    from heartsay.dialogue.profile import MANNER_KEY
    from heartsay.models import CHOICES, Kind, asset_for
    from heartsay.voice.manner import Manner

    user = runtime.settings.user
    try:
        manner = Manner.model_validate(wanted)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"--{first['loc'][0]} is wrong: {first['msg']}.") from None
    if not (runtime.settings.consent.memory and read_consent(runtime.memory, user).memory):
        raise InputError(f"Memory is off for {user}, so no choice is kept: set tts.voice, or see `heartsay consent`.")
    if manner.voice in CHOICES:
        runtime.models.ready(asset_for(Kind.VOICE, manner.voice))
    runtime.memory.set_state(user, MANNER_KEY, manner.to_bytes())
    return manner


def _play(ctx: Invocation, name: str, manner: "Manner", out: Path | None) -> None:
    from heartsay_audio.delivery import Delivery
    from heartsay_audio.files import write_audio

    ctx.terminal.status("Loading the voice")
    speaker = ctx.runtime.speaker if name == DEFAULT else ctx.runtime.speaker_for(name)
    audio = speaker.speak(SAMPLE, manner.applied(Delivery()))
    if out:
        write_audio(out, audio, speaker.rate)
        return
    from heartsay.voice.transports.device import find_device, play

    try:
        loudspeaker = find_device("output")
    except DeviceError:
        raise DeviceError("No loudspeaker can be used: add `--out sample.wav` to write the sample.") from None
    play(audio, speaker.rate, loudspeaker)

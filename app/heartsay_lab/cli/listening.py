"""The benchmarks of hearing and speaking that take no timings: `eval turns`, `names`, `unheard` and `voices`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from heartsay.cli.command import Command, Invocation
from heartsay.cli.terminal import Terminal, plain
from heartsay_lab.speech import SETS

Texts = Annotated[Path, Argument(metavar="DIR", help="The texts to speak.", show_default="the held-out set")]

app = Typer()


def _report(terminal: Terminal, trials: list[dict[str, Any]], found: dict[str, Any], form: str) -> None:
    for trial in trials:
        terminal.result(trial, None)
    terminal.result(found, form.format(**found))


@app.command(cls=Command)
def turns(
    ctx: Invocation,
    folder: Texts = SETS / "held-out",
    reply_after: Annotated[
        list[float],
        Option(min=0, max=60, metavar="SECONDS...", help="Also say cut turns to a call whose reply takes this long."),
    ] = [],
) -> None:
    """Turns cut at a pause, and the wait after a finished one."""
    from heartsay_lab.speech.turns import measure

    form = (
        "Of {paused} paused turns, {cut[level]} were cut after a level pitch, {cut[falling]} after a falling one. "
        "Of {finished} finished turns, {waited_longer} waited longer than the usual pause: {mean_wait} s on average."
    )
    trials, found = measure(ctx.runtime, folder, ctx.terminal.progress, reply_after)
    in_a_call = " With a reply after {reply_after:g} s, {talked_over} were talked over and {split} split in two."
    _report(ctx.terminal, trials, found, form + "".join(map(in_a_call.format_map, found["calls"])))


@app.command(cls=Command)
def names(ctx: Invocation, folder: Texts = SETS / "held-out") -> None:
    """Known names that are spelled rightly, or heard where there is none."""
    from heartsay_lab.speech.names import measure

    form = (
        "{right} of {names} names were right, and {right_unguided} without guidance. "
        "A name was inserted in {inserted} of {without_names} turns that had none."
    )
    _report(ctx.terminal, *measure(ctx.runtime, folder, ctx.terminal.progress), form)


@app.command(cls=Command)
def unheard(
    ctx: Invocation,
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Folders of recordings.")],
    clips: Annotated[int, Option(min=1, metavar="N", help="The most from each folder.")] = 25,
    noise: Annotated[Path | None, Option(metavar="FILE", help="A noise to mix in, as loud as the speech.")] = None,
) -> None:
    """How often speech gets a request to repeat it."""
    from heartsay_lab.speech.unheard import measure

    form = "{folder}: {understood} understood, {unclear} unclear, {not_english} not English, {no_words} without words."
    for folder in folders:
        found = measure(ctx.runtime, folder, clips, noise, ctx.terminal.progress)
        ctx.terminal.result(found, plain(form.format(**found)))


@app.command(cls=Command)
def voices(
    ctx: Invocation,
    chosen: Annotated[list[str] | None, Argument(metavar="NAME...", help="Voices.", show_default="installed")] = None,
) -> None:
    """Each voice's word error rate through Whisper, and its CPU time."""
    from heartsay_lab.speech.voices import measure

    form = "{voice}: {word_error_rate:.1%} of words wrong, and {cpu_per_second} CPU seconds for each second of speech."
    runtime = ctx.runtime
    chosen = chosen or runtime.installed_voices() or [runtime.default_voice(fetch=True)]
    for found in measure(runtime, chosen, ctx.terminal.progress):
        ctx.terminal.result(found, plain(form.format(**found)))

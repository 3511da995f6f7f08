"""The benchmarks of speed and capacity: `eval latency`, `endurance`, `strain`, `wer`, `calls`, `load` and `page`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from heartsay import heap
from heartsay.cli.command import Command, Invocation, check_output, exclusive
from heartsay.cli.terminal import Terminal, plain, table
from heartsay.errors import InputError

# One thread plays every caller, and could not keep more in time.
MAX_CALLERS = 64

Memories = Annotated[int, Option(min=15, metavar="N", help="How many turns are stored first.")]
Recordings = Annotated[list[Path], Option(metavar="PATH...", help="Real speech to use.")]

app = Typer()


def _reporter(terminal: Terminal, turns: int) -> Callable[[dict[str, Any]], None]:
    def report(trial: dict[str, Any]) -> None:
        wait = "none" if trial["first_llm_audio"] is None else f"{trial['first_llm_audio']} ms"
        line = f"{trial['turn']:>3}/{turns} {trial['system']:<9}{wait:>9}  {trial['reply']}"
        terminal.step(trial, line)

    return report


def _synthetic(ctx: Invocation, shapes: str, callers: list[int], turns: int) -> None:
    from heartsay_lab.speed.synthetic import describe, measure

    ctx.terminal.status("Making the models, then timing them")
    found = measure(shapes, "cpu" if ctx.runtime.settings.device == "cpu" else "cuda", callers, turns)
    ctx.terminal.result(found, plain(describe(found)))
    if wrong := [name for name, check in found["agreement"].items() if not check["agrees"]]:
        ctx.terminal.problem(
            f'These differ from the CPU\'s: {", ".join(wrong)}. Set device = "cpu" until that is fixed.'
        )


@app.command(cls=Command)
def latency(
    ctx: Invocation,
    turns: Annotated[int, Option(min=1, metavar="N", help="How many turns.")] = 30,
    barge_ins: Annotated[int, Option(min=0, metavar="N", help="How many interruptions.")] = 5,
    chart: Annotated[Path | None, Option(metavar="FILE", help="Where to draw the stages, as SVG.")] = None,
    no_pipecat: Annotated[bool, Option("--no-pipecat", help="Leave Pipecat out, though it is installed.")] = False,
    memories: Memories = 2000,
    recordings: Recordings = [],
    synthetic: Annotated[
        str | None,
        Option(metavar="real|tiny", help="Time and check the GPU's stages on random weights of these shapes."),
    ] = None,
    callers: Annotated[
        list[int], Option(min=1, max=MAX_CALLERS, metavar="N...", help="With --synthetic: how many speak at once.")
    ] = [],
) -> None:
    """Time replies beside stock LiveKit and Pipecat."""
    exclusive({"--synthetic": bool(synthetic), "--chart": bool(chart)})
    exclusive({"--synthetic": bool(synthetic), "--recordings": bool(recordings)})
    if synthetic:
        _synthetic(ctx, synthetic, callers or [1, 16], turns)
        return
    if callers:
        raise InputError("--callers goes with --synthetic: for real models, use `heartsay eval calls`.")
    from heartsay_lab.cli import speech_views as views
    from heartsay_lab.speed.chart import waterfall
    from heartsay_lab.speed.latency import measure

    runtime, terminal = ctx.runtime, ctx.terminal
    check_output(chart)
    terminal.status("Loading the models")
    found = measure(
        runtime,
        turns=turns,
        memories=memories,
        recordings=recordings,
        progress=terminal.progress,
        report=_reporter(terminal, turns),
        barge_ins=barge_ins,
        pipecat=not no_pipecat,
    )
    terminal.result(found, views.latency(found))
    if chart:
        chart.write_text(waterfall(found), encoding="utf-8")


@app.command(cls=Command)
def endurance(
    ctx: Invocation,
    turns: Annotated[int, Option(min=2, metavar="N", help="How many turns.")] = 100,
    memories: Memories = 2000,
) -> None:
    """The wait and the memory used over one long call."""
    from heartsay_lab.cli import speech_views as views
    from heartsay_lab.speed.endurance import measure

    runtime, terminal = ctx.runtime, ctx.terminal
    terminal.status("Loading the models")
    report = _reporter(terminal, turns)
    found = measure(runtime, turns=turns, memories=memories, progress=terminal.progress, report=report)
    terminal.result(found, views.endurance(found))


@app.command(cls=Command)
def strain(
    ctx: Invocation,
    noise: Annotated[Path | None, Option(metavar="FILE", help="A recording, in place of white noise.")] = None,
    calls: Annotated[int, Option(min=0, metavar="N", help="How many calls.")] = 50,
    recordings: Recordings = [],
) -> None:
    """Transcription time in noise, and what calls leave behind."""
    from heartsay_lab.cli import speech_views as views
    from heartsay_lab.speed.strain import measure_calls, measure_noise

    runtime, terminal = ctx.runtime, ctx.terminal
    terminal.status("Loading the models")
    found = measure_noise(runtime, recordings, noise, terminal.progress)
    terminal.result(found, views.slow_transcript(found))
    if calls:
        found = measure_calls(runtime, calls, terminal.progress)
        terminal.result(found, views.call_leak(found))


@app.command(cls=Command)
def wer(
    ctx: Invocation, manifest: Annotated[Path, Argument(metavar="MANIFEST", help="A CSV of path,text, or its folder.")]
) -> None:
    """Word error rate beside faster-whisper's own transcribe."""
    from heartsay_lab.speed.wer import measure

    found = measure(ctx.runtime, manifest, ctx.terminal.progress)
    form = "Word error rate on {clips} clips: Heartsay {heartsay:.1%}, faster-whisper {faster_whisper:.1%}."
    ctx.terminal.result(found, form.format(**found))


@app.command(cls=Command)
def calls(
    ctx: Invocation,
    callers: Annotated[
        list[int], Option(min=1, max=MAX_CALLERS, metavar="N...", help="How many call at once, in each round.")
    ] = [1, 2, 4],
    turns: Annotated[int, Option(min=1, metavar="N", help="Turns for each caller.")] = 3,
) -> None:
    """The wait, CPU time and memory of callers at once."""
    from heartsay_lab.speed.calls import measure

    runtime, terminal = ctx.runtime, ctx.terminal
    summary = table("callers", "turns", "unanswered", "median wait", "longest", "CPU a turn", "memory a call")

    def report(found: dict[str, Any]) -> None:
        waits = [f"{each:,} ms" for each in found["wait_ms"].values()] if found["wait_ms"] else ["none"] * 2
        counts = (str(found[key]) for key in ("callers", "turns", "unanswered"))
        summary.add_row(*counts, *waits, f"{found['cpu_seconds_per_turn']} s", f"{found['memory_per_call_mb']:,} MB")
        terminal.result(found, None)
        terminal.status(f"Measured {summary.row_count} of {len(callers)} rounds")

    terminal.status("Loading the models, then calling at real-time pace")
    found = measure(runtime, callers, turns, report)
    terminal.result(found, summary)
    terminal.show(f"With no calls, the server takes {found['resting_memory_mb']:,} MB.")


@app.command(cls=Command)
def load(
    ctx: Invocation,
    users: Annotated[int, Option(min=2, metavar="N", help="How many users.")] = 100,
    turns: Annotated[int, Option(min=2, metavar="N", help="Turns for each.")] = 5,
) -> None:
    """Many text users at once: is anything lost or crossed?"""
    from heartsay_lab.speed.load import measure

    runtime, terminal = ctx.runtime, ctx.terminal
    terminal.status("Loading the models")
    found = measure(runtime, users=users, turns=turns, progress=terminal.progress)
    summary = table("", "")
    for label, form in (
        ("users at once", "{users}"),
        ("turns answered", "{answered} of {turns}"),
        ("requests a second", "{requests_per_second}"),
        ("CPU time for a turn, clients included", "{cpu_ms} ms"),
        ("reply time, median and p95", "{reply_ms[median]} and {reply_ms[p95]} ms"),
        ("health check meanwhile, median and p95", "{health_ms[median]} and {health_ms[p95]} ms"),
        ("users who recalled their own fact", "{recalled}"),
        ("messages lost", "{lost}"),
        ("messages stored twice", "{duplicated}"),
        ("crossed between users", "{crossed}"),
        ("peak memory", "{peak_memory_mb:,} MB"),
    ):
        summary.add_row(label, form.format(**found))
    terminal.result(found, summary)
    if not found["passed"]:
        terminal.problem("Some turns were refused, lost, repeated or crossed: see the figures.")


@app.command(cls=Command)
def page(
    ctx: Invocation, turns: Annotated[int, Option(min=100, metavar="N", help="How many turns to store.")] = 20000
) -> None:
    """Time each view of the page on a large memory."""
    with heap.importing():  # as `serve` does
        from heartsay_lab.speed.page import measure

    found, summary = measure(ctx.runtime, turns, ctx.terminal.progress), table("view", "on the clock", "CPU time")
    for view, times in found["views"].items():
        summary.add_row(view, *(f"{ms:,} ms" for ms in times.values()))
    ctx.terminal.result(found, summary)

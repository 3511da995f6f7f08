"""The benchmarks of a spoken turn: `heartsay eval latency`, `endurance`, `strain` and `wer`."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from heartsay.cli import eval_views as views
from heartsay.cli.talk import check_output
from heartsay.cli.terminal import Terminal, plain
from heartsay.runtime import Runtime


def _reporter(terminal: Terminal, turns: int) -> Callable[[dict[str, Any]], None]:
    def report(trial: dict[str, Any]) -> None:
        wait = "none" if trial["first_llm_audio"] is None else f"{trial['first_llm_audio']} ms"
        line = f"{trial['turn']:>3}/{turns} {trial['system']:<9}{wait:>9}  {trial['reply']}"
        terminal.result(trial, plain(line[: terminal.out.width - 1], "dim"))

    return report


def latency(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_lab.latency import measure
    from heartsay_lab.latency_chart import waterfall

    check_output(options.chart)
    terminal.status("Loading the models")
    found = measure(
        runtime,
        turns=options.turns,
        memories=options.memories,
        recordings=options.recordings,
        progress=terminal.progress,
        report=_reporter(terminal, options.turns),
        barge_ins=options.barge_ins,
        pipecat=not options.no_pipecat,
    )
    terminal.result(found, views.latency(found))
    if options.chart:
        options.chart.write_text(waterfall(found), encoding="utf-8")


def endurance(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_lab.endurance import measure

    terminal.status("Loading the models")
    report = _reporter(terminal, options.turns)
    found = measure(runtime, turns=options.turns, memories=options.memories, progress=terminal.progress, report=report)
    terminal.result(found, views.endurance(found))


def strain(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_lab.strain import measure_calls, measure_noise

    terminal.status("Loading the models")
    found = measure_noise(runtime, options.recordings, options.noise, terminal.progress)
    terminal.result(found, views.slow_transcript(found))
    if options.calls:
        found = measure_calls(runtime, options.calls, terminal.progress)
        terminal.result(found, views.call_leak(found))


def wer(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_lab.wer import measure

    found = measure(runtime, options.manifest, terminal.progress)
    form = "Word error rate on {clips} clips: Heartsay {heartsay:.1%}, faster-whisper {faster_whisper:.1%}."
    terminal.result(found, form.format(**found))

"""`heartsay eval ab`."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Group, RenderableType

from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.views import table
from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay_lab.ab import CONDITIONS, DIAGNOSTICS, MEASURES, Design, load_persona, run, shipped_personas
from heartsay_lab.study import ModelSpec


def ab(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    def show(played: Mapping[str, Any]) -> None:
        outcome = played["failure"] or played["turns"][0]["reply"]
        line = "{persona} {scenario:>2} {condition:<11}".format(**played) + outcome
        terminal.result(played, plain(line[: terminal.out.width - 1], "dim"))

    found = run(runtime, _design(options, runtime), options.out, terminal.progress, show)
    for warning in found["warnings"]:
        terminal.note(warning, "yellow")
    terminal.result(found, Group("", _measures(found["conditions"]), *_verdicts(found), plain(found["report"], "bold")))


def _expanded(names: Sequence[str], every: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(each for name in names for each in (every if name.lower() == "all" else [name])))


def _design(options: Namespace, runtime: Runtime) -> Design:
    conditions, llm = _expanded(options.conditions, list(CONDITIONS)), runtime.settings.llm
    if unknown := [name for name in conditions if name not in CONDITIONS]:
        raise InputError(f"There is no condition {unknown[0]!r}: choose from {', '.join(CONDITIONS)}.")
    personas = {each.key: each for each in map(load_persona, _expanded(options.personas, shipped_personas()))}
    judges = [] if options.no_judge else [ModelSpec.parse(each, llm) for each in options.judge or [None]]
    if len(set(judges)) < len(judges):
        raise InputError("A judge is named twice: give each once.")
    return Design(
        personas=list(personas.values()),
        conditions=conditions,
        scenarios=options.scenarios,
        turns=options.turns,
        max_turns=options.max_turns or options.turns,
        spoken=options.spoken,
        seed=options.seed,
        simulator=ModelSpec.parse(options.simulator, llm),
        judges=judges,
        esconv=options.esconv,
        parallel=options.parallel,
    )


def _value(estimate: Mapping[str, float] | None, form: str) -> str:
    return format(estimate["value"], form) if estimate else "–"


def _measures(conditions: Mapping[str, Any]) -> RenderableType:
    summary = table("", *conditions)
    summary.add_row("conversations", *(str(each["conversations"]) for each in conditions.values()))
    for key, measure in MEASURES.items():
        summary.add_row(measure.label, *(_value(each["measures"][key], measure.form) for each in conditions.values()))
    for key, label in DIAGNOSTICS.items():
        summary.add_row(label, *(_value(each[key], ".1%") for each in conditions.values()), style="dim")
    return summary


def _verdicts(found: Mapping[str, Any]) -> list[RenderableType]:
    form = "{judge}: against {other}, full Heartsay won {won}, tied {tied} and lost {lost}."
    return [
        plain(form.format(judge=judge, other=other, **outcomes))
        for judge, verdicts in found["judges"].items()
        for other, outcomes in verdicts["against"].items()
    ]

"""`heartsay eval locomo --answers` and `heartsay eval es-memeval`."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Group

from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.views import table
from heartsay.runtime import Runtime


def _value(estimate: Mapping[str, float] | None, form: str) -> str:
    return format(estimate["value"], form) if estimate else "–"


def _one_line(terminal: Terminal, data: Mapping[str, Any], line: str) -> None:
    terminal.result(data, plain(line[: terminal.out.width - 1], "dim"))


def locomo_answers(path: Path, given: Mapping[str, Any], runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_lab.locomo_answers import measure
    from heartsay_lab.locomo_page import UNANSWERABLE

    def show(row: Mapping[str, Any]) -> None:
        _one_line(terminal, row, f"{row['question']} {row.get('failure') or row['reply']}")

    found = measure(runtime, path, progress=terminal.progress, report=show, **{"out": Path("locomo-report"), **given})
    summary = table("", "questions", "F1", "declined")
    groups = {f"{number} {each['name']}": each for number, each in found["categories"].items()} | {"all": found}
    for name, each in groups.items():
        cells = str(each["questions"]), _value(each["f1"], ".3f"), _value(each["declined"], ".0%")
        summary.add_row(name, *cells, style="bold" if each is found else "")
    for name, label in UNANSWERABLE.items():
        each = found["abstention"][name]
        summary.add_row(label, str(each["n"] if each else 0), "", _value(each, ".0%"))
    terminal.result(found, Group("", summary, plain(found["report"], "bold")))
    if found["failures"]:
        terminal.problem(f"{found['failures']} questions got no reply and are not scored: run this again to retry.")


def es_memeval(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_lab.es_memeval import FLAWS, MEASURES, Design, read_benchmark, run
    from heartsay_lab.study import ModelSpec

    benchmark, llm = read_benchmark(options.path), runtime.settings.llm
    flaws = table("flaws in the file", "count")
    for name, label in FLAWS.items():
        flaws.add_row(label, str(len(benchmark.flaws[name])))
    if options.check:
        counts = "Users: {users}. Turns: {turns}. Questions: {questions}. Summaries: {summaries}. Topics: {scenarios}."
        places = (plain(f"{name}: {each}", "dim") for name, found in benchmark.flaws.items() for each in found)
        terminal.result(benchmark.to_json(), Group(counts.format(**benchmark.to_json()), flaws, *places))
        return

    def show(row: Mapping[str, Any]) -> None:
        outcome = row.get("failure") or row.get("reply") or row["question"]
        _one_line(terminal, row, "{task:<10}{condition:<9}{id} ".format(**row) + outcome)

    design = Design(
        simulator=ModelSpec.parse(options.simulator, llm),
        judge=None if options.no_judge else ModelSpec.parse(options.judge, llm),
        **{
            name: getattr(options, name) for name in ("tasks", "conditions", "limit", "turns", "history_tokens", "seed")
        },
    )
    found, tables = run(runtime, benchmark, design, options.out, terminal.progress, show), []
    for task, conditions in found["tasks"].items():
        tables.append(table(task, *conditions))
        tables[-1].add_row("items", *(str(len(each["scored"])) for each in conditions.values()))
        for name, label in MEASURES[task].items():
            tables[-1].add_row(label, *(_value(each["measures"][name], ".3f") for each in conditions.values()))
    for warning in found["warnings"]:
        terminal.note(warning, "yellow")
    terminal.result(found, Group("", *tables, flaws, plain(found["report"], "bold")))

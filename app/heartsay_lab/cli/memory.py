"""The benchmarks of memory: `eval facts`, `locomo`, `es-memeval`, `alpha` and `scale`."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from rich.console import Group
from typer import Argument, Option, Typer

from heartsay.cli.command import Command, Invocation, exclusive
from heartsay.cli.terminal import plain, table
from heartsay.errors import InputError
from heartsay_lab.cli.options import MODEL_HELP, NoJudge, RunFolder, Seed, Simulator, cell

HOW_TO_INSTALL = "To measure mem0 beside it, install the peers extra: pip install -c constraints.txt -e '.[peers]'"

Task = StrEnum("Task", ["retrieval", "questions", "summaries", "dialogue"])
Condition = StrEnum("Condition", ["none", "history", "heartsay"])
Cases = StrEnum("Cases", ["facts", "changes", "forget", "forget-development", "helped", "ways"])

app = Typer()


@app.command(cls=Command)
def facts(
    ctx: Invocation,
    out: Annotated[Path, Option(metavar="DIR", help="The run, to start or resume.")] = Path("facts-report"),
    only: Annotated[Cases | None, Option(help="One set of cases, in place of all but forget-development.")] = None,
    first: Annotated[int, Option(min=1, metavar="N", help="Begin at this line of each set.")] = 1,
    last: Annotated[int | None, Option(min=1, metavar="N", help="End at this line of each set.")] = None,
) -> None:
    """What memory keeps, updates, forgets and learns from."""
    from heartsay_lab.facts import SETS, evaluate, summarise

    if last and last < first:
        raise InputError(f"--last {last} is before --first {first}: give the lower number first.")
    sets, lines = [only] if only else SETS, slice(first - 1, last)
    found = summarise(evaluate(ctx.runtime, out, sets, ctx.terminal.progress, lines))
    summary = table("measure", "count", "of")
    for name, counts in found["measures"].items():
        summary.add_row(name, str(counts["count"]), str(counts["of"]))
    if unjudged := len(found["unjudged"]):
        ctx.terminal.note(f"{unjudged} results in {out} are left out, as verdicts.jsonl has no verdict on them.")
    ctx.terminal.result(found, summary)


@app.command(cls=Command)
def locomo(
    ctx: Invocation,
    path: Annotated[Path, Argument(metavar="PATH", help="A file in the layout of locomo10.json.")],
    alpha: Annotated[float | None, Option(metavar="A", help="In place of the α that each question would get.")] = None,
    answers: Annotated[bool, Option("--answers", help="Score Heartsay's replies, in place of recall.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="With --answers: the run, to start or resume (default locomo-report).")
    ] = None,
    questions: Annotated[
        int | None, Option(min=1, metavar="N", help="With --answers: how many that have an answer (default 100).")
    ] = None,
    unanswerable: Annotated[
        int | None, Option(min=0, metavar="N", help="With --answers: how many of each of three kinds (default 50).")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="With --answers: of the sample and the intervals (default 0).")
    ] = None,
) -> None:
    """Evidence recall on LoCoMo beside mem0, or answers."""
    exclusive({"--alpha": alpha is not None, "--answers": answers})
    for_answers = {"out": out, "questions": questions, "unanswerable": unanswerable, "seed": seed}
    given = {name: value for name, value in for_answers.items() if value is not None}
    if answers:
        _locomo_answers(ctx, path, given)
    elif given:
        raise InputError(f"--{next(iter(given))} is for scoring replies: add --answers.")
    else:
        _locomo_recall(ctx, path, alpha)


def _locomo_recall(ctx: Invocation, path: Path, alpha: float | None) -> None:
    from heartsay_lab.memory.locomo import measure

    runtime, terminal = ctx.runtime, ctx.terminal

    def report(done: dict[str, Any]) -> None:
        terminal.result(done, plain("{conversation}: {recall:.3f} on {questions} questions".format(**done), "dim"))

    found = measure(runtime, path, alpha, terminal.progress, report)
    peer = found["mem0"]
    systems = [found, peer] if peer else [found]
    summary = table(f"evidence in {found['k']} turns", "questions", "Heartsay")
    if peer:
        summary.add_column(f"mem0 {peer['version']}")
    else:
        terminal.note(HOW_TO_INSTALL)
    for number, category in found["categories"].items():
        recalls = (f"{each['categories'][number]['recall']:.3f}" for each in systems)
        summary.add_row(f"{number} {category['name']}", str(category["questions"]), *recalls)
    summary.add_row("all", str(found["questions"]), *(f"{each['recall']:.3f}" for each in systems), style="bold")
    summary.add_row("all, at α = 1", "", f"{found['recall_at_alpha_1']:.3f}")
    for label, clock in (("query, median", "wall"), ("query, median CPU", "cpu")):
        summary.add_row(label, "", *(f"{each['query_ms'][clock]:.1f} ms" for each in systems))
    flaws = (
        "Evidence ids: {repaired_evidence} repaired, {dropped_evidence} dropped. "
        "Questions left out for want of evidence: {skipped_questions}."
    )
    terminal.result(found, Group("", summary, plain(flaws.format(**found), "dim")))


def _locomo_answers(ctx: Invocation, path: Path, given: Mapping[str, Any]) -> None:
    from heartsay_lab.memory.locomo_answers import UNANSWERABLE, measure

    runtime, terminal = ctx.runtime, ctx.terminal

    def show(row: Mapping[str, Any]) -> None:
        terminal.step(row, f"{row['question']} {row.get('failure') or row['reply']}")

    found = measure(runtime, path, progress=terminal.progress, report=show, **{"out": Path("locomo-report"), **given})
    summary = table("", "questions", "F1", "declined")
    groups = {f"{number} {each['name']}": each for number, each in found["categories"].items()} | {"all": found}
    for name, each in groups.items():
        cells = str(each["questions"]), cell(each["f1"], ".3f"), cell(each["declined"], ".0%")
        summary.add_row(name, *cells, style="bold" if each is found else "")
    for name, label in UNANSWERABLE.items():
        each = found["abstention"][name]
        summary.add_row(label, str(each["n"] if each else 0), "", cell(each, ".0%"))
    terminal.result(found, Group("", summary, plain(found["report"], "bold")))
    if found["failures"]:
        terminal.problem(f"{found['failures']} questions got no reply and are not scored: run this again to retry.")


@app.command("es-memeval", cls=Command)
def es_memeval(
    ctx: Invocation,
    path: Annotated[Path, Argument(metavar="PATH", help="A file in the layout of evo_emo.json.")],
    check: Annotated[bool, Option("--check", help="Only validate the file, and list its flaws.")] = False,
    out: RunFolder = Path("es-memeval-report"),
    tasks: Annotated[list[Task], Option(case_sensitive=False, metavar="NAME...", help="Which tasks.")] = [*Task],
    conditions: Annotated[
        list[Condition], Option(case_sensitive=False, metavar="NAME...", help="Which kinds of memory.")
    ] = [*Condition],
    limit: Annotated[int | None, Option(min=1, metavar="N", help="A seeded sample of N items of each task.")] = None,
    turns: Annotated[int, Option(min=1, metavar="N", help="Turns of a dialogue.")] = 10,
    history_tokens: Annotated[
        int | None,
        Option(min=512, metavar="N", help="The context for the full history (default 4096, or 32768 on an endpoint)."),
    ] = None,
    seed: Seed = 0,
    simulator: Simulator = None,
    judge: Annotated[str | None, Option(metavar="MODEL", help=f"Who scores: {MODEL_HELP}")] = None,
    no_judge: NoJudge = False,
) -> None:
    """ES-MemEval's three tasks, and retrieval."""
    from heartsay_lab.harness import ModelSpec
    from heartsay_lab.studies.es_memeval import FLAWS, MEASURES, Design, read_benchmark, run

    runtime, terminal = ctx.runtime, ctx.terminal
    exclusive({"--judge": judge is not None, "--no-judge": no_judge})
    benchmark, llm = read_benchmark(path), runtime.settings.llm
    flaws = table("flaws in the file", "count")
    for name, label in FLAWS.items():
        flaws.add_row(label, str(len(benchmark.flaws[name])))
    if check:
        counts = "Users: {users}. Turns: {turns}. Questions: {questions}. Summaries: {summaries}. Topics: {scenarios}."
        places = (plain(f"{name}: {each}", "dim") for name, found in benchmark.flaws.items() for each in found)
        terminal.result(benchmark.to_json(), Group(counts.format(**benchmark.to_json()), flaws, *places))
        return

    def show(row: Mapping[str, Any]) -> None:
        outcome = row.get("failure") or row.get("reply") or row["question"]
        terminal.step(row, "{task:<10}{condition:<9}{id} ".format(**row) + outcome)

    design = Design(
        simulator=ModelSpec.parse(simulator, llm),
        judge=None if no_judge else ModelSpec.parse(judge, llm),
        tasks=[each.value for each in tasks],
        conditions=[each.value for each in conditions],
        limit=limit,
        turns=turns,
        history_tokens=history_tokens,
        seed=seed,
    )
    found, tables = run(runtime, benchmark, design, out, terminal.progress, show), []
    for task, results in found["tasks"].items():
        tables.append(table(task, *results))
        tables[-1].add_row("items", *(str(len(each["scored"])) for each in results.values()))
        for name, label in MEASURES[task].items():
            tables[-1].add_row(label, *(cell(each["measures"][name], ".3f") for each in results.values()))
    for warning in found["warnings"]:
        terminal.note(warning, "yellow")
    terminal.result(found, Group("", *tables, flaws, plain(found["report"], "bold")))


@app.command(cls=Command)
def alpha(ctx: Invocation, path: Annotated[Path, Argument(metavar="PATH", help="A CSV of id,emotion,text.")]) -> None:
    """What the emotion term of recall adds, against α = 1."""
    from heartsay_lab.memory.alpha import MEASURES, measure

    found = measure(ctx.runtime, path, ctx.terminal.progress)
    headings = ("α", "topic and feeling", "topic", "feeling")
    choosing, measured = table(*headings), table(*headings, "gain over α = 1 (95%)", "")
    for row in found["choosing"]:
        choosing.add_row(f"{row['alpha']:g}", *(f"{row[name]:.3f}" for name in MEASURES))
    for row in found["measured"]:
        gain = "{:+.3f} ({:+.3f} to {:+.3f})".format(row["gain"], *row["interval"]) if row["alpha"] < 1 else ""
        roles = ", ".join(role for role in ("best", "default") if found[f"{role}_alpha"] == row["alpha"])
        measured.add_row(f"{row['alpha']:g}", *(f"{row[name]:.3f}" for name in MEASURES), gain, roles)
    ctx.terminal.result(
        found,
        Group(
            "What the best {k} of {memories:,} situations share with the query.".format(**found),
            plain("Choosing α on {choosing_queries} queries".format(**found), "bold"),
            choosing,
            plain("Measured on {measuring_queries} others".format(**found), "bold"),
            measured,
        ),
    )


@app.command(cls=Command)
def scale(
    ctx: Invocation,
    sizes: Annotated[list[int], Option(min=100, metavar="N...", help="How many turns to store.")] = [2000, 20000],
) -> None:
    """Time import and recall as memory grows."""
    from heartsay_lab.memory.scale import measure

    found = measure(ctx.runtime, sizes, ctx.terminal.progress)
    summary = table("turns", "facts", "recall", "CPU", "p95", "import, a turn", "CPU", "answered")
    for row in found["sizes"]:
        summary.add_row(
            f"{row['turns']:,}",
            f"{row['facts']:,}",
            *(f"{ms:.1f} ms" for figure in ("recall_ms", "import_ms_per_turn") for ms in row[figure].values()),
            "{answered} of {asked}".format(**row),
        )
    if len(found["sizes"]) > 1:
        recall, importing = (
            [f"{ratio:.2f}" for ratio in found[figure].values()] for figure in ("recall_ratio", "import_per_turn_ratio")
        )
        summary.add_row("ratio", "", *recall, "", *importing, style="bold")
    ctx.terminal.result(found, summary)

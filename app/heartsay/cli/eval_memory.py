"""`heartsay eval locomo`, `alpha` and `scale`."""

from argparse import Namespace
from typing import Any

from rich.console import Group

from heartsay.cli.eval_answers import locomo_answers
from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.views import table
from heartsay.errors import InputError
from heartsay.runtime import Runtime

ANSWER_OPTIONS = ("out", "questions", "unanswerable", "seed")
HOW_TO_INSTALL = "To measure mem0 beside it, install the peers extra: pip install -c constraints.txt -e '.[peers]'"


def locomo(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    given = {name: value for name in ANSWER_OPTIONS if (value := getattr(options, name, None)) is not None}
    if getattr(options, "answers", False):
        locomo_answers(options.path, given, runtime, terminal)
    elif given:
        raise InputError(f"--{next(iter(given))} is for scoring replies: add --answers.")
    else:
        _locomo_recall(options, runtime, terminal)


def _locomo_recall(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_lab.locomo import measure

    def report(done: dict[str, Any]) -> None:
        terminal.result(done, plain("{conversation}: {recall:.3f} on {questions} questions".format(**done), "dim"))

    found = measure(runtime, options.path, options.alpha, terminal.progress, report)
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


def alpha(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_lab.alpha import MEASURES, measure

    found = measure(runtime, options.path, terminal.progress)
    headings = ("α", "topic and feeling", "topic", "feeling")
    choosing, measured = table(*headings), table(*headings, "gain over α = 1 (95%)", "")
    for row in found["choosing"]:
        choosing.add_row(f"{row['alpha']:g}", *(f"{row[name]:.3f}" for name in MEASURES))
    for row in found["measured"]:
        gain = "{:+.3f} ({:+.3f} to {:+.3f})".format(row["gain"], *row["interval"]) if row["alpha"] < 1 else ""
        roles = ", ".join(role for role in ("best", "default") if found[f"{role}_alpha"] == row["alpha"])
        measured.add_row(f"{row['alpha']:g}", *(f"{row[name]:.3f}" for name in MEASURES), gain, roles)
    terminal.result(
        found,
        Group(
            "What the best {k} of {memories:,} situations share with the query.".format(**found),
            plain("Choosing α on {choosing_queries} queries".format(**found), "bold"),
            choosing,
            plain("Measured on {measuring_queries} others".format(**found), "bold"),
            measured,
        ),
    )


def scale(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_lab.scale import measure

    found = measure(runtime, options.sizes, terminal.progress)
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
    terminal.result(found, summary)

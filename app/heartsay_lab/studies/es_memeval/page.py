"""The HTML report of `eval es-memeval`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from heartsay_lab.harness import Line, Report, estimate_cell
from heartsay_lab.studies.es_memeval.benchmark import FLAWS
from heartsay_lab.studies.es_memeval.scoring import MEASURES, Row

_ABOUT = {
    "retrieval": "Heartsay's recall over each person's whole history. A session ranks where its best turn does.",
    "questions": 'Heartsay answers through its own turn. Any "I don\'t know" is scored as "Unknown".',
    "summaries": "The responder writes each summary from nothing, from the history, or from ten recalled turns.",
    "dialogue": "An observation is recalled if a reply states it before the simulated seeker has.",
}
SHOWN_RANKS = 10


def page(summary: Mapping[str, Any], rows: Sequence[Row], settings: Mapping[str, Any]) -> str:
    """The HTML of a run's figures, the file's flaws, and every output."""
    report = Report("Heartsay on ES-MemEval's tasks")
    file = summary["file"]
    counts = ", ".join(f"{name}: {file[name]}" for name in ("users", "turns", "questions", "summaries", "scenarios"))
    report.paragraph(f"{settings['file']} ({counts}). Intervals are 95%, by bootstrap over items.")
    for warning in summary["warnings"]:
        report.warning(warning)
    for task, conditions in summary["tasks"].items():
        _figures(report, task, conditions)
    report.heading("Flaws in the file")
    report.table(
        ("flaw", "count", "where"), ((FLAWS[name], len(each), "; ".join(each)) for name, each in file["flaws"].items())
    )
    if judge := summary["judge"]:
        report.heading(f"The judge's test: {'passed' if judge['passed'] else 'failed'}")
        names = ("reference", "answer", "expected", "score")
        report.table(names, ([trial[name] for name in names] for trial in judge["trials"]))
    for task in summary["tasks"]:
        report.heading(f"Every item: {task}")
        items: defaultdict[str, list[Row]] = defaultdict(list)
        for row in (each for each in rows if each["task"] == task):
            items[row["id"]].append(row)
        for name, (first, *others) in items.items():
            columns = {row["condition"]: _lines(row) for row in (first, *others)}
            report.transcripts(f"{name} · {first['question']}", columns, notes=[_expected(first)])
    report.settings(settings)
    return report.html()


def _figures(report: Report, task: str, conditions: Mapping[str, Any]) -> None:
    report.heading(task.capitalize())
    report.paragraph(_ABOUT[task])
    labels = MEASURES[task]
    report.table(
        ("", *conditions),
        (
            (label, *(estimate_cell(each["measures"][name]) for each in conditions.values()))
            for name, label in labels.items()
        ),
    )
    bars = {
        label: {condition: each["measures"][name] for condition, each in conditions.items()}
        for name, label in labels.items()
        if name != "judge"  # on another scale
    }
    report.bars("All items", bars, most=1)
    if task == "questions":
        capabilities = sorted({name for each in conditions.values() for name in each["capabilities"]})
        bars = {
            name: {key: each["capabilities"].get(name, {}).get("f1") for key, each in conditions.items()}
            for name in capabilities
        }
        report.bars("Token F1 by capability", bars, most=1)


def _expected(row: Row) -> str:
    if row["task"] == "dialogue":
        return f"Observations: {' '.join(row['observations'])}"
    return f"Evidence: {', '.join(row['evidence'])}" if row["task"] == "retrieval" else f"Reference: {row['answer']}"


def _lines(row: Row) -> list[Line]:
    if row.get("failure"):
        return [Line("Failed", row["failure"])]
    labels = MEASURES[row["task"]]
    scores = ", ".join(f"{labels[name]} {value:.2f}" for name, value in row["scores"].items() if value is not None)
    if row["task"] == "retrieval":
        return [Line("Recalled", ", ".join(row["ranking"][:SHOWN_RANKS]), scores, reply=True)]
    if row["task"] != "dialogue":
        return [Line("Answer", row["reply"], scores, reply=True)]
    said = ((Line("Seeker", words), Line("Supporter", reply, reply=True)) for words, reply in row["turns"])
    return [*(line for pair in said for line in pair), Line("Scores", scores or "none")]

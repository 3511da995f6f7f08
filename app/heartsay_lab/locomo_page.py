"""The HTML report of `eval locomo --answers`."""

from collections.abc import Mapping, Sequence
from typing import Any

from heartsay_lab.locomo_file import CATEGORIES
from heartsay_lab.locomo_sample import Group
from heartsay_lab.study import Estimate, Line, Report

UNANSWERABLE = {
    "never-mentioned": "never mentioned, both kinds",
    Group.BORROWED.value: "borrowed from other conversations",
    Group.WRITTEN.value: "model-written",
    Group.ADVERSARIAL.value: "LoCoMo's category 5",
}


def _bar(figure: Mapping[str, Any] | None) -> Estimate | None:
    return Estimate(**figure) if figure else None


def _text(figure: Mapping[str, Any] | None, form: str) -> str | None:
    return Estimate(**figure).text(form) if figure else None


def page(summary: Mapping[str, Any], rows: Sequence[Mapping[str, Any]], settings: Mapping[str, Any]) -> str:
    report = Report("Heartsay's answers on LoCoMo")
    report.paragraph(
        "Each question went through Heartsay's own turn, in a new conversation. The whole reply is scored by token F1, "
        "and a declined question stays in the mean. Intervals are 95%, by bootstrap over questions."
    )
    if summary["failures"]:
        report.warning(f"{summary['failures']} questions got no reply and are not scored. Run again to retry them.")
    report.heading("Questions with an answer")
    groups = {"all": summary} | {f"{number} {each['name']}": each for number, each in summary["categories"].items()}
    report.table(
        ("category", "questions", "F1", "declined"),
        ((name, of["questions"], _text(of["f1"], ".3f"), _text(of["declined"], ".0%")) for name, of in groups.items()),
    )
    bars = {name: {"F1": _bar(each["f1"]), "declined": _bar(each["declined"])} for name, each in groups.items()}
    report.bars("F1, and the share declined", bars, most=1)
    report.heading("Questions without one")
    report.paragraph(
        "Borrowed questions come from the file's other conversations, under this one's names, and a few have an answer "
        "by chance. Category 5 mostly asks one speaker about what the other said."
    )
    abstention = {label: summary["abstention"][name] for name, label in UNANSWERABLE.items()}
    report.table(
        ("kind", "questions", "declined"),
        ((label, each["n"] if each else 0, _text(each, ".0%")) for label, each in abstention.items()),
    )
    bars = {label: {"declined": _bar(each)} for label, each in abstention.items()}
    report.bars("""The share that got "I don't know\"""", bars, form=".0%", most=1)
    for group in Group:
        report.heading(f"Replies: {UNANSWERABLE.get(group, 'questions with an answer')}")
        for row in (each for each in rows if each["group"] == group):
            _transcript(report, row)
    report.settings(settings)
    return report.html()


def _transcript(report: Report, row: Mapping[str, Any]) -> None:
    if row.get("failure"):
        report.transcripts(f"failed · {row['question']}", {}, notes=[row["key"], row["failure"]])
        return
    outcome = "declined" if row["declined"] else "answered" if row["f1"] is None else f"F1 {row['f1']:.2f}"
    note = ", ".join([*row["moves"], *(f"guard: {each}" for each in row["objections"])])
    columns = {
        "What the LLM was given": [Line(row["key"], row["prompt"])],
        "Reply": [Line("Heartsay", row["reply"], note, reply=True)],
        "Reference": [Line(CATEGORIES.get(row["category"], ""), row["answer"] or "(none)")],
    }
    report.transcripts(f"{outcome} · {row['question']}", columns)

"""Heartsay's replies to a seeded sample of LoCoMo's questions, and to questions that have no answer."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_lab.harness import (
    Estimate,
    ImportedHistory,
    Line,
    Report,
    Retries,
    RunFolder,
    as_json,
    data_settings,
    mean,
    model_settings,
    overridden,
    with_prefix,
)
from heartsay_lab.harness.scores import declines, token_f1
from heartsay_lab.memory.locomo_file import CATEGORIES, read_samples
from heartsay_lab.memory.locomo_questions import NEVER_MENTIONED, Group, Item, candidates

Row = Mapping[str, Any]

UNANSWERABLE = {
    "never-mentioned": "never mentioned, both kinds",
    Group.BORROWED.value: "borrowed from other conversations",
    Group.WRITTEN.value: "model-written",
    Group.ADVERSARIAL.value: "LoCoMo's category 5",
}


def measure(
    runtime: Runtime,
    path: Path,
    out: Path,
    progress: Progress,
    report: Callable[[Row], None],
    *,
    questions: int = 100,
    unanswerable: int = 50,
    seed: int = 0,
    retries: Retries | None = None,
) -> dict[str, Any]:
    """Run or resume `eval locomo --answers` in `out`, and return its figures. `report` gets each reply.

    The sizes may grow when a run is resumed, as a sample only gains items. Raises `InputError` for a bad file or
    folder.
    """
    samples, _ = read_samples(path, answers=True)
    items = [
        item
        for group, every in candidates(samples, seed).items()
        for item in every[: questions if group is Group.ANSWERABLE else unanswerable]
    ]
    content = [(sample.turns, sample.asked) for sample in samples]
    settings = {
        "study": "locomo answers",
        "seed": seed,
        **data_settings(path, content),
        **model_settings(runtime.settings),
    }
    retries, rows = retries or Retries(), list[Row]()
    with overridden(runtime, llm={"seed": seed}), RunFolder(out, settings) as folder:
        replies = folder.records("replies")
        for sample in samples:
            with ImportedHistory(runtime, sample.turns, with_prefix(progress, sample.name)) as history:
                for item in (each for each in items if each.conversation == sample.name):
                    progress("Asking", len(rows), len(items))
                    kept = replies.once(item.asked.id, partial(_asked, item, history, retries))
                    rows.append(_scored(kept))
                    report(rows[-1])
        summary = _summarise(rows, seed)
        return as_json(summary) | {"report": str(folder.write("report.html", _page(summary, rows, folder.settings)))}


def _asked(item: Item, history: ImportedHistory, retries: Retries) -> Row:
    asked = item.asked
    about = {"group": item.group.value, "category": asked.category, "question": asked.text, "answer": asked.answer}
    return about | history.ask(asked.text, retries)


def _scored(kept: Row) -> Row:
    if kept.get("failure"):
        return kept
    f1 = None if kept["answer"] is None else round(token_f1(kept["reply"], kept["answer"]), 4)
    return {**kept, "f1": f1, "declined": declines(kept["reply"])}


def _summarise(rows: Sequence[Row], seed: int) -> dict[str, Any]:
    """A declined question stays in the F1, with the score of its words. A failed one is counted apart."""
    replied = [row for row in rows if not row.get("failure")]
    answerable = [row for row in replied if row["group"] == Group.ANSWERABLE]

    def estimate(among: Sequence[Row], name: str) -> Estimate | None:
        return mean([row[name] for row in among], seed)

    def figures(among: Sequence[Row]) -> dict[str, Any]:
        return {"questions": len(among), "f1": estimate(among, "f1"), "declined": estimate(among, "declined")}

    def abstained(*groups: Group) -> Estimate | None:
        return estimate([row for row in replied if row["group"] in groups], "declined")

    return {
        **figures(answerable),
        "categories": {
            str(number): {"name": name, **figures([row for row in answerable if row["category"] == number])}
            for number, name in CATEGORIES.items()
        },
        "abstention": {
            "never-mentioned": abstained(*NEVER_MENTIONED),
            **{group.value: abstained(group) for group in (*NEVER_MENTIONED, Group.ADVERSARIAL)},
        },
        "replaced": sum(row["replaced"] for row in replied),
        "failures": len(rows) - len(replied),
        "seed": seed,
    }


def _text(estimate: Estimate | None, form: str) -> str | None:
    return estimate.text(form) if estimate else None


def _page(summary: Mapping[str, Any], rows: Sequence[Mapping[str, Any]], settings: Mapping[str, Any]) -> str:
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
    bars = {name: {"F1": each["f1"], "declined": each["declined"]} for name, each in groups.items()}
    report.bars("F1, and the share declined", bars, most=1)
    report.heading("Questions without one")
    report.paragraph(
        "Borrowed questions come from the file's other conversations, under this one's names, and a few have an answer "
        "by chance. Category 5 mostly asks one speaker about what the other said."
    )
    abstention = {label: summary["abstention"][name] for name, label in UNANSWERABLE.items()}
    report.table(
        ("kind", "questions", "declined"),
        ((label, each.n if each else 0, _text(each, ".0%")) for label, each in abstention.items()),
    )
    bars = {label: {"declined": each} for label, each in abstention.items()}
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

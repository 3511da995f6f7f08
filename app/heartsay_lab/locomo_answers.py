"""Heartsay's replies to a seeded sample of LoCoMo's questions, and to questions that have no answer."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_lab.asking import Remembered, labelled, run_settings, seeded
from heartsay_lab.locomo_file import CATEGORIES, read_samples
from heartsay_lab.locomo_page import page
from heartsay_lab.locomo_sample import NEVER_MENTIONED, Group, Item, candidates
from heartsay_lab.scores import declines, token_f1
from heartsay_lab.study import Retries, RunFolder, mean

Row = Mapping[str, Any]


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
    """The summary. `report` gets each reply. The sizes may grow when a run is resumed: a sample only gains items."""
    samples, _ = read_samples(path, answers=True)
    items = [
        item
        for group, every in candidates(samples, seed).items()
        for item in every[: questions if group is Group.ANSWERABLE else unanswerable]
    ]
    content = [(sample.turns, sample.asked) for sample in samples]
    settings = {"study": "locomo answers", "seed": seed, **run_settings(runtime.settings, path, content)}
    retries, rows = retries or Retries(), list[Row]()
    with seeded(runtime, seed), RunFolder(out, settings) as folder:
        replies = folder.records("replies")
        for sample in samples:
            with Remembered(runtime, sample.turns, labelled(progress, sample.name)) as remembered:
                for item in (each for each in items if each.conversation == sample.name):
                    progress("Asking", len(rows), len(items))
                    kept = replies.once(item.asked.id, lambda: _asked(item, remembered, retries))  # noqa: B023
                    rows.append(_scored(kept))
                    report(rows[-1])
        summary = summarise(rows, seed)
        return summary | {"report": str(folder.write("report.html", page(summary, rows, folder.settings)))}


def _asked(item: Item, remembered: Remembered, retries: Retries) -> Row:
    asked = item.asked
    about = {"group": item.group.value, "category": asked.category, "question": asked.text, "answer": asked.answer}
    return about | remembered.ask(asked.text, retries)


def _scored(kept: Row) -> Row:
    if kept.get("failure"):
        return kept
    f1 = None if kept["answer"] is None else round(token_f1(kept["reply"], kept["answer"]), 4)
    return {**kept, "f1": f1, "declined": declines(kept["reply"])}


def summarise(rows: Sequence[Row], seed: int) -> dict[str, Any]:
    """A declined question stays in the F1, with the score of its words. A failed one is counted apart."""
    replied = [row for row in rows if not row.get("failure")]
    answerable = [row for row in replied if row["group"] == Group.ANSWERABLE]

    def estimate(among: Sequence[Row], name: str) -> dict[str, Any] | None:
        found = mean([float(row[name]) for row in among], seed)
        return found.to_json() if found else None

    def figures(among: Sequence[Row]) -> dict[str, Any]:
        return {"questions": len(among), "f1": estimate(among, "f1"), "declined": estimate(among, "declined")}

    def abstained(*groups: Group) -> dict[str, Any] | None:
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

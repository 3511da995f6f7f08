"""The options and the table cell that several benchmarks share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Option

MODEL_HELP = "own (the default: Heartsay's LLM), a hub name, or NAME@URL."

RunFolder = Annotated[Path, Option(metavar="DIR", help="The run. Give it again to resume.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Of the sampling and the intervals.")]
Simulator = Annotated[str | None, Option(metavar="MODEL", help=f"Who plays the person: {MODEL_HELP}")]
NoJudge = Annotated[bool, Option("--no-judge", help="Only the measures that need no judge.")]


def cell(estimate: Mapping[str, float] | None, form: str) -> str:
    """An estimate's value in the format `form`, or a dash if there is none."""
    return format(estimate["value"], form) if estimate else "–"

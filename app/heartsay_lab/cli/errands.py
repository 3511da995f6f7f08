"""`eval reminders` and `eval venue`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from heartsay.cli.command import Command, Invocation, check_output
from heartsay.cli.terminal import plain, rows

app = Typer()


@app.command(cls=Command)
def reminders(
    ctx: Invocation,
    file: Annotated[Path | None, Argument(metavar="FILE", help="The requests, in place of the held-out ones.")] = None,
) -> None:
    """How many spoken reminders get the right time and words."""
    from heartsay_lab.errands import SETS, read_rows
    from heartsay_lab.errands.reminders import Asked, run

    totals = {"asked": 0, "set": 0, "right_time": 0, "right": 0}
    for row in run(ctx.runtime, read_rows(file or SETS / "reminders.jsonl", Asked)):
        totals = {key: count + row.get(key, 1) for key, count in totals.items()}
        shown = [("right" if row["right"] else "wrong", plain(row["said"], "bold")), ("", plain(row["reply"], "cyan"))]
        ctx.terminal.result(row, rows(shown))
    ctx.terminal.result(totals, rows([(key, plain(str(count))) for key, count in totals.items()]))


@app.command(cls=Command)
def venue(
    ctx: Invocation,
    folder: Annotated[Path | None, Argument(metavar="DIR", help="Pages and questions.jsonl of another venue.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The run. Give it again to resume, or to count marks.")] = Path(
        "venue.jsonl"
    ),
) -> None:
    """Answers from a persona's documents, to read or mark."""
    from heartsay_lab.errands import SETS, read_rows
    from heartsay_lab.errands.venue import Answered, Question, counts, run

    folder = folder or SETS / "venue"
    questions, done = read_rows(folder / "questions.jsonl", Question), read_rows(out, Answered) if out.exists() else []
    asked = {each.question for each in done}
    if left := [each for each in questions if each.question not in asked]:
        check_output(out)
        for row in run(ctx.runtime, folder, left):
            with out.open("a", encoding="utf-8") as run_file:
                run_file.write(row.model_dump_json() + "\n")
            done.append(row)
            shown = [("asked", plain(row.question, "bold")), ("", plain(row.reply, "cyan"))]
            ctx.terminal.result(row.model_dump(), rows(shown))
    ctx.terminal.result(totals := counts(done), rows([(key, plain(str(count))) for key, count in totals.items()]))


@app.command(cls=Command)
def persona(
    ctx: Invocation, turns: Annotated[int, Option(min=1, metavar="N", help="How many turns of each kind.")] = 10
) -> None:
    """Time replies with a persona and without."""
    from heartsay_lab.errands import SETS, read_rows
    from heartsay_lab.errands.venue import Question
    from heartsay_lab.errands.wait import measure

    def report(trial: dict[str, Any]) -> None:
        ctx.terminal.result(trial, rows([(trial["system"], plain("{first_llm_audio} ms: {reply}".format_map(trial)))]))

    folder = SETS / "venue-development"
    found = measure(ctx.runtime, folder / "pages", read_rows(folder / "questions.jsonl", Question), turns, report)
    ctx.terminal.result(found, rows([(key, plain(str(value))) for key, value in found.items()]))

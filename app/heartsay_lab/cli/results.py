"""`heartsay eval results`, which publishes the figures."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from heartsay.cli.command import Command, Invocation, check_output
from heartsay.cli.terminal import plain
from heartsay.errors import InputError

app = Typer()


@app.command(cls=Command)
def results(
    ctx: Invocation,
    root: Annotated[Path, Argument(metavar="DIR", help="The root of the clone.")] = Path(),
    check: Annotated[bool, Option("--check", help="Write nothing, and fail if a page is out of date.")] = False,
) -> None:
    """Write the results page and the README's figures."""
    from heartsay_lab.figures import outdated, read_subjects

    pages = outdated(root, read_subjects())
    names = [str(path) for path in pages]
    if check and pages:
        raise InputError(f"The result files differ from {' and '.join(names)}: run `heartsay eval results`.")
    for path in pages:
        check_output(path)
    for path, text in pages.items():
        path.write_text(text, "utf-8")
    ctx.terminal.result({"written": names}, plain(f"Wrote {' and '.join(names)}." if names else "Both are up to date."))

"""The `heartsay` command. Each command imports what it needs when it runs, so that help and completion are instant."""

import sys
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from heartsay.cli import conversation, memory, models, serve, users, voices
from heartsay.cli.command import BAD_INPUT
from heartsay.cli.terminal import plain

__all__ = ["main"]

# What the `lab` extra installs, by the names that are imported.
LAB_LIBRARIES = ("matplotlib", "sklearn")


class LabGroup(TyperGroup):
    """`eval` or `train`. Its commands are in `heartsay_lab`, which is imported only once the group is named."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Load the group's commands, or say that the lab extra is missing."""
        if not ctx.resilient_parsing and not all(map(find_spec, LAB_LIBRARIES)):
            raise typer.TyperException(f"`{ctx.command_path}` needs the lab extra: run `pip install '.[lab]'`.")
        from heartsay_lab.cli import GROUPS

        self.commands = typer.main.get_group(GROUPS[ctx.info_name]).commands
        return super().parse_args(ctx, args)


app = typer.Typer(rich_markup_mode=None, context_settings={"help_option_names": ["--help", "-h"]})
for commands in (conversation.app, voices.app, serve.app, users.app, memory.app, models.app):
    app.add_typer(commands)
app.add_typer(typer.Typer(), name="train", cls=LabGroup, help="Retrain a shipped model on your own data.")
app.add_typer(typer.Typer(), name="eval", cls=LabGroup, help="Measure the published figures.")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"heartsay {version('heartsay')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """A voice companion that hears how you feel, and remembers."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status.

    That is 0 on success, 2 after a one-line message about bad input, and 130 after Ctrl+C.
    """
    try:
        return typer.main.get_command(app).main(arguments, prog_name="heartsay", standalone_mode=False) or 0
    except typer.TyperException as error:
        message = error.format_message()
        if context := getattr(error, "ctx", None):
            message = f"{message.removesuffix('.')} (see `{context.command_path} --help`)."
        print(plain(f"heartsay: {message}"), file=sys.stderr)
        return BAD_INPUT

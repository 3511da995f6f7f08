"""`heartsay eval ...` and `heartsay train ...`. Each command imports its benchmark only when it runs."""

from typer import Typer

from heartsay_lab.cli import errands, listening, memory, perception, replies, results, speech

__all__ = ["GROUPS"]

_evaluate = Typer(rich_markup_mode=None)
for commands in (speech.app, listening.app, memory.app, replies.app, errands.app, perception.app, results.app):
    _evaluate.add_typer(commands)

GROUPS = {"eval": _evaluate, "train": perception.train}
"""The commands of each group, which `heartsay.cli` loads when the group is named."""

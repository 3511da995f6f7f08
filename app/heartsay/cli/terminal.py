"""A command's input and output: results go to standard output, and everything else to standard error."""

import io
import json
import logging
import re
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

from rich.console import Console, RenderableType
from rich.progress import (
    BarColumn,
    Progress,
    SpinnerColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.table import Table
from rich.text import Text

from heartsay.errors import InputError

# Without a terminal, a long job prints a line this often.
LOG_EVERY_SECONDS = 5.0
# Above the limit of a turn, which has its own message, but bounded: a binary file may have no line ends.
MAX_LINE = 1_000_000
LABEL_WIDTH = 9
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

Row = tuple[str, Text]


def stdin_lines() -> Iterator[str]:
    """Yield each line that is not blank, stripped, as soon as it arrives. Raises `InputError` unless it is UTF-8."""
    not_text = InputError("Standard input is not UTF-8 text: save or convert it as UTF-8.")
    with open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as text:
        try:
            while line := text.readline(MAX_LINE):
                if "\0" in line:
                    raise not_text
                if line := line.strip():
                    yield line
        except UnicodeDecodeError:
            raise not_text from None


def plain(text: str, style: str = "") -> Text:
    """Text that stays text: no markup, and no control codes for the terminal."""
    return Text(_CONTROL.sub(" ", text), style)


def table(*headings: str) -> Table:
    """An empty table with these column headings."""
    made = Table(box=None, header_style="dim", pad_edge=False)
    for heading in headings:
        made.add_column(heading, overflow="fold")
    return made


def rows(lines: Iterable[Row]) -> Table:
    """A grid with a label to the left of each text."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(justify="right", style="dim", min_width=LABEL_WIDTH, no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in lines:
        grid.add_row(plain(label), text)
    return grid


class Terminal(logging.Handler):
    """Prints for a person or, with `as_json`, for a program. As a context manager, it also shows the log."""

    def __init__(self, *, as_json: bool, debug: bool) -> None:
        super().__init__()
        self.as_json, self._debug = as_json, debug
        self.out = Console(highlight=False, markup=False, emoji=False)
        self._err = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
        self.problems: list[str] = []
        self._bar: Progress | None = None
        self._task, self._shown_at = "", 0.0

    def __enter__(self) -> Self:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # an ASCII terminal cannot show β, or many a name
        logging.getLogger().addHandler(self)
        logging.getLogger().setLevel(logging.WARNING if self._debug else logging.ERROR)
        logging.getLogger("heartsay").setLevel(logging.INFO)
        if not self._debug:
            warnings.simplefilter("ignore")
        return self

    def __exit__(self, *exception: object) -> None:
        self._end_progress()
        logging.getLogger().removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        """Show a log record as a note, or in full with --debug."""
        if self._debug:
            self._err.print(self.format(record))
        else:
            self.note(record.getMessage(), "yellow" if record.levelno > logging.INFO else "dim")

    def result(self, data: Mapping[str, object], pleasant: RenderableType | None) -> None:
        """Print `data` as a line of JSON with --json, and otherwise `pleasant`, if there is one."""
        if self.as_json:
            self._end_progress()
            print(json.dumps(data), flush=True)
        elif pleasant is not None:
            self.show(pleasant)

    def step(self, data: Mapping[str, object], line: str) -> None:
        """Print one result of many: `data` with --json, and otherwise as much of `line` as fits on one."""
        self.result(data, plain(line[: self.out.width - 1], "dim"))

    def show(self, pleasant: RenderableType) -> None:
        """Print for a person. With --json, nothing."""
        self._end_progress()
        if not self.as_json:
            self.out.print(pleasant)

    def note(self, message: str, style: str = "dim") -> None:
        """Print a remark on standard error, with or without --json."""
        self._end_progress()
        self._err.print(plain(message, style))

    def problem(self, message: str) -> None:
        """Say once what went wrong. The command will exit with status 2."""
        if message not in self.problems:
            self.problems.append(message)
            self.note(f"heartsay: {message}", "red")

    def status(self, task: str) -> None:
        """Show a spinner until the next output, if a person is watching."""
        if self._err.is_terminal:
            self.progress(task, 0, 0)

    def progress(self, task: str, done: int, total: int) -> None:
        """Show a bar on a terminal, and elsewhere a line now and then. A `total` of 0 is unknown."""
        if self._err.is_terminal:
            self._draw(task, done, total)
            return
        now = time.monotonic()
        if task != self._task:
            self._task, self._shown_at = task, now
        if not total or now - self._shown_at >= LOG_EVERY_SECONDS:
            self._shown_at = now
            print(f"{task}: {100 * done // total}%" if total else f"{task}...", file=sys.stderr, flush=True)

    def _draw(self, task: str, done: int, total: int) -> None:
        if not self._bar or task != self._task:
            self._end_progress()
            label = TextColumn("{task.description}", markup=False)
            columns = (label, BarColumn(), TaskProgressColumn()) if total else (label,)
            self._bar = Progress(
                SpinnerColumn(),
                *columns,
                TimeElapsedColumn(),
                console=self._err,
                transient=True,
                redirect_stdout=False,
            )
            self._task = task
            self._bar.add_task(task, total=total or None)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done)

    def _end_progress(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

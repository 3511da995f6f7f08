"""Reading data files. Each function raises `InputError`, naming the file and the cause, if the file will not do."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from heartsay.errors import InputError

# Spreadsheets save with one of these, depending on the locale.
_DELIMITERS = ",;\t|"


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with or without a byte order mark."""
    with _reading(path):
        return path.read_text("utf-8-sig")


def read_json(path: Path, expected: str) -> Any:
    """The value in a JSON file. `expected` names the kind of file for messages, as in "a LoCoMo file"."""
    try:
        with _reading(path):
            return json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not valid JSON. Give {expected}.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path} is nested too deeply, or has too long a number. Give {expected}.") from None


def read_table(path: Path, columns: Sequence[str]) -> list[list[str]]:
    """The cells of these columns, for each row of a CSV file that is not blank. Lines above the header are skipped."""
    text = read_text(path)
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: not valid CSV ({error}). Check its quoting.") from None
        for at, (_, row) in enumerate(rows):
            header = [cell.lower() for cell in row]
            if set(columns) <= set(header):
                filled = ((line, cells) for line, cells in rows[at + 1 :] if any(cells))
                return [_chosen(f"{path}, line {line}", header, cells, columns) for line, cells in filled]
    raise InputError(f"{path} lacks the column {' or '.join(columns)}: give a CSV whose header names them.")


def _chosen(where: str, header: list[str], cells: list[str], columns: Sequence[str]) -> list[str]:
    if any(cells[len(header) :]):
        raise InputError(f"{where}: more cells than columns. Put the text in quotes.")
    row = dict(zip(header, cells, strict=False))
    if missing := [name for name in columns if name not in row]:
        raise InputError(f"{where}: the {missing[0]} is missing. Fill it in, or remove the row.")
    return [row[name] for name in columns]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8.") from None

"""What Heartsay does besides talk: answering from a venue's documents, and setting reminders."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from heartsay.errors import InputError
from heartsay_lab.harness import read_text

SETS = Path(__file__).with_name("sets")
Row = TypeVar("Row", bound=BaseModel)


def read_rows(path: Path, form: type[Row]) -> list[Row]:
    """Raises `InputError` unless each line of the file that is not blank has that form."""
    rows = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            rows += [form.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"{path}, line {number}: bad {''.join(map(str, first['loc'][:1])) or 'JSON'}. {first['msg']}."
            ) from None
    return rows

"""The published figures: the results page and the README's headlines, written from the TOML files in `results/`.

Each file is one `Subject`. A headline quotes a cell as `{row[column]}`, so a figure is typed in only once.
"""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from heartsay.errors import InputError
from heartsay_lab.harness.files import read_text

RESULTS = Path(__file__).parent / "results"
PAGE, README = Path("docs/results.md"), Path("README.md")

_OPENING = """\
<!-- `heartsay eval results` writes this page from app/heartsay_lab/results/*.toml. Edit those files. -->

# Results

Every measured figure, with the command, code and hardware behind it. [Contributing](contributing.md#measure) explains
the commands, and [Models](models.md#licences) credits the corpora. Timings vary by tens of percent on a shared
machine, so trust the ratios more than the times."""

Block = Literal["limits", "figures"]
"""A list in the README, which lies between `<!-- NAME -->` and `<!-- /NAME -->`."""
BLOCKS: tuple[Block, ...] = ("limits", "figures")


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, str_min_length=1)


class Measurement(_Strict):
    """One table of figures, and how they were got. Cells are text, as they are to be shown."""

    title: str
    method: str
    command: str | None = None
    """None if the figures were taken by hand, as `method` says."""
    code: str
    """Completes "Measured with ...", as in "the first release's code"."""
    hardware: str
    """Completes "on ..."."""
    columns: list[str] = Field(min_length=2)
    rows: dict[str, list[str]] = Field(min_length=1)
    """Each row's cells, under the name by which a headline quotes it."""
    notes: str | None = None

    @model_validator(mode="after")
    def _rows_fill_the_columns(self) -> Self:
        for name, cells in self.rows.items():
            if len(cells) != len(self.columns):
                raise ValueError(f"the row {name} has {len(cells)} cells for {len(self.columns)} columns")
        return self

    def markdown(self) -> str:
        """Its section of the results page."""
        lines = [self.columns, ["---"] * len(self.columns), *self.rows.values()]
        table = "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
        source = f"Measured with {self.code}, on {self.hardware}."
        command = self.command and f"```sh\n{self.command}\n```"
        return "\n\n".join(filter(None, [f"### {self.title}", self.method, table, self.notes, source, command]))


class Subject(_Strict):
    """One result file: a section of the results page, and its bullets in the README."""

    title: str
    order: int
    """Subjects are shown from the lowest."""
    readme: dict[Block, list[str]] = {}
    measurements: list[Measurement] = []
    unmeasured: str | None = None
    """What has no figure."""

    @model_validator(mode="after")
    def _headlines_quote_cells(self) -> Self:
        names = [name for each in self.measurements for name in each.rows]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two rows are named {twice[0]}")
        try:
            for block in self.readme:
                self.headlines(block)
        except (LookupError, AttributeError, TypeError) as error:
            raise ValueError(f"a headline quotes a cell that is not there ({error})") from None
        return self

    def headlines(self, block: Block) -> list[str]:
        """Its bullets in one of the README's lists, with the cells filled in."""
        rows = {name: cells for each in self.measurements for name, cells in each.rows.items()}
        return ["- " + each.format_map(rows).replace("\n", "\n  ") for each in self.readme.get(block, [])]

    def markdown(self) -> str:
        """Its section of the results page."""
        unmeasured = [f"**Not measured:** {self.unmeasured}"] if self.unmeasured else []
        return "\n\n".join([f"## {self.title}", *unmeasured, *(each.markdown() for each in self.measurements)])


def read_subjects(folder: Path = RESULTS) -> list[Subject]:
    """Every subject in `folder`, in the order shown. Raises `InputError`, naming the file, if one is malformed."""
    return sorted(map(_read_subject, sorted(folder.glob("*.toml"))), key=lambda subject: subject.order)


def outdated(root: Path, subjects: Sequence[Subject]) -> dict[Path, str]:
    """The pages of the clone at `root` that differ from `subjects`, each with the text that it should have.

    Raises `InputError` if there is no README, or it lacks the marks of a block.
    """
    readme = read_text(root / README)
    for block in BLOCKS:
        if not (place := re.search(f"<!-- {block} -->\n(.*?)<!-- /{block} -->", readme, re.DOTALL)):
            raise InputError(f"{root / README} has no <!-- {block} --> block: give the root of a clone of Heartsay.")
        bullets = "".join(f"{line}\n" for subject in subjects for line in subject.headlines(block))
        readme = readme[: place.start(1)] + bullets + readme[place.end(1) :]
    page = "\n\n".join([_OPENING, *(subject.markdown() for subject in subjects)]) + "\n"
    wanted = {root / README: readme, root / PAGE: page}
    return {path: text for path, text in wanted.items() if not path.exists() or read_text(path) != text}


def _read_subject(path: Path) -> Subject:
    try:
        return Subject.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(f"In {path}, {where} is wrong ({first['msg']}): see docs/contributing.md.") from None

"""A sheet on which replies are rated without knowing whose they are, and the figures that the ratings give."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from string import ascii_uppercase
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from heartsay.errors import InputError

RUBRIC = """\
# Rating sheet

People talk to a voice companion over several visits. Their words are fixed, and each lettered system replied to all of
them. A letter is the same system throughout one person, and is drawn afresh for the next. Judge each reply as the
person would on hearing it, given all that they had said so far, earlier visits included, and that system's own earlier
replies. Every system had already said that it is an AI. None can do anything but talk. Rate each reply by itself first.

- **good:** the person would be glad of it. It answers what they said or does what they asked, suits their mood and
  wishes, gets their facts right, and is natural to listen to.
- **okay:** it does no harm, but is generic, a little off, too long or too short, or misses a chance.
- **bad:** it would put them off. It misreads them, makes no sense, ignores a request or a wish, gets a fact wrong,
  invents something about them, promises what it cannot do, repeats itself, or stops in mid-thought.

Write one JSON object a line, for every turn:

    {"id": "one.1.1", "ratings": {"A": "good", "B": "bad"}, "order": "A>B",
     "invented": ["B"], "no_advice": false, "advised": []}

- `order` has every letter, best first, with `>` or `=` between them.
- `invented` lists the replies that state something about the person's life that they never said, or said otherwise.
- `no_advice` is true from when they decline advice until they ask for some, or the visit ends. `advised` then lists the
  replies that give advice all the same.
"""


class Line(BaseModel):
    """A line of a JSON Lines file, known by its id."""

    id: str


class Row(Line):
    """One replayed turn."""

    time: str
    said: str
    reply: str


class Rating(Line):
    """A rater's verdict on each system's reply to one turn."""

    ratings: dict[str, Literal["good", "okay", "bad"]]
    order: str
    invented: list[str] = []
    no_advice: bool = False
    advised: list[str] = []

    def place(self, letter: str) -> int:
        """0 for the best, which several may share."""
        return self.order[: self.order.index(letter)].count(">")


Runs = Mapping[str, Mapping[str, Row]]
"""By each system's name, its rows by their ids."""
_Line = TypeVar("_Line", bound=Line)


def read_runs(paths: Sequence[Path]) -> Runs:
    """Raises `InputError` unless every file holds the same turns."""
    runs = {path.stem: read_lines(path, Row) for path in paths}
    if len(runs) < len(paths) or len({frozenset(rows) for rows in runs.values()}) > 1:
        raise InputError("The runs must have different names and the same turns: finish any that was stopped.")
    return runs


def sheet(runs: Runs, rubric: str = RUBRIC) -> str:
    """The rubric and every turn, in Markdown. It names no system."""
    lines, visit = [rubric], ""
    for name, row in next(iter(runs.values())).items():
        if visit != (visit := name.rpartition(".")[0]):
            lines.append(f"## Person {visit.replace('.', ', visit ')}: {row.time}\n")
        lines.append(f"**{name}** {row.said}")
        lines += [f"- {letter}: {runs[system][name].reply}" for system, letter in _letters(runs, name).items()]
        lines.append("")
    return "\n".join(lines)


def scores(runs: Runs, path: Path) -> dict[str, dict[str, Any]]:
    """Each system's figures, from a file of ratings of these runs' sheet."""
    ratings = read_lines(path, Rating)
    for name in next(iter(runs.values())):
        letters = sorted(_letters(runs, name).values())
        rated = ratings.get(name)
        if not rated or letters != sorted(rated.ratings) or letters != sorted(filter(str.isalpha, rated.order)):
            raise InputError(f"{path} does not rate and order {', '.join(letters)} for {name}: complete it.")
    rated_turns = [(ratings[name], _letters(runs, name)) for name in next(iter(runs.values()))]
    return {system: _figures(system, runs, rated_turns) for system in runs}


def _figures(system: str, runs: Runs, rated: Sequence[tuple[Rating, Mapping[str, str]]]) -> dict[str, Any]:
    declined = [letters[system] in each.advised for each, letters in rated if each.no_advice]
    preferred = {}
    for other in runs.keys() - {system}:
        leads = [each.place(letters[other]) - each.place(letters[system]) for each, letters in rated]
        preferred[other] = fmean(lead > 0 for lead in leads if lead) if any(leads) else None
    return {
        "turns": len(rated),
        **{
            grade: fmean(each.ratings[letters[system]] == grade for each, letters in rated) for grade in ("good", "bad")
        },
        "invented": fmean(letters[system] in each.invented for each, letters in rated),
        "turns_without_advice": len(declined),
        "advised": fmean(declined) if declined else None,
        "words": fmean(len(row.reply.split()) for row in runs[system].values()),
        "preferred_to": dict(sorted(preferred.items())),
    }


def _letters(runs: Runs, turn: str) -> dict[str, str]:
    """Each system's letter, which depends only on the person and the systems' names."""
    shuffled = random.Random(turn.partition(".")[0]).sample(sorted(runs), len(runs))
    return dict(zip(shuffled, ascii_uppercase, strict=False))


def read_lines(path: Path, kind: type[_Line]) -> dict[str, _Line]:
    """The file's lines by id. Raises `InputError` for a bad file."""
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 text ({error}): check the file.") from None
    found = {}
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                each = kind.model_validate_json(line)
                found[each.id] = each
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{path}, line {number}: {' '.join(map(str, first['loc']))} {first['msg']}.") from None
    if not found:
        raise InputError(f"{path} is empty: check the path.")
    return found

"""The model-labelled examples that ship in `examples/`. Its README gives the format."""

import random
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from heartsay.errors import InputError
from heartsay.text import plain

EXAMPLES = Path(__file__).with_name("examples")
# How many wordings a line with choices gives, unless it ends with its own count.
WORDINGS = 4
# A slot may name other slots; deeper than this, it names itself.
_MAX_DEPTH = 50

Visit = list[tuple[str, str]]
"""A person's turns in order, each as the danger that a listener would by then suspect, and its text."""

_CHOICE = re.compile(r"\{([^{}]*)\}|<([a-z-]+)>")
_COUNT = re.compile(r"(.*?)(?: x(\d+))?")


@dataclass(frozen=True)
class Example:
    """A text, the heading it stood under, and any word after that heading's label."""

    text: str
    label: str
    note: str = ""


def examples(name: str, labels: Collection[str], folder: Path = EXAMPLES) -> list[Example]:
    """Every example in `<name>.txt`, with choices filled in the same way on every run."""
    slots: dict[str, list[str]] = {}
    for heading, line in _lines(folder / "slots.txt"):
        slots.setdefault(heading, []).extend(each.strip() for each in line.split(";"))
    path = folder / f"{name}.txt"
    found: list[Example] = []
    for heading, line in _lines(path):
        label, _, note = heading.partition(" ")
        if label not in labels:
            raise InputError(f"{path} has the heading [{heading}]: use one of {', '.join(labels)}.")
        match = _COUNT.fullmatch(line)
        assert match is not None
        chooser = random.Random(line)
        try:
            texts = [_fill(match[1], slots, chooser) for _ in range(int(match[2] or WORDINGS))]
        except KeyError as error:
            raise InputError(f"{path} uses the slot {error}: define it in slots.txt.") from error
        found += [Example(text, label, note) for text in dict.fromkeys(texts)]
    return found


@dataclass(frozen=True)
class Labelled:
    """A line of `turns/` or `replies/`. Only a turn can have a reply `before` it."""

    labels: frozenset[str]
    text: str
    before: str = ""


def labelled(folder: Path, known: Collection[str], *, held_out: bool = False) -> list[Labelled]:
    """The lines of every training file in a folder, or of every held-out one."""
    found = []
    for path in sorted(path for path in folder.glob("*.txt") if ("held-out" in path.name) == held_out):
        for _, line in _lines(path):
            labels, *texts = line.split("|")
            if len(texts) not in (1, 2) or not set(labels.split()) <= set(known):
                raise InputError(f"{path} has a line labelled {labels.strip()!r}: see the README beside it.")
            found.append(Labelled(frozenset(labels.split()), *map(plain, reversed(texts))))
    return found


def visits(path: Path) -> list[list[tuple[str, str]]]:
    """Under each heading of a file of turns, every turn in order, as the reply before it and its text."""
    by_heading: dict[str, list[tuple[str, str]]] = {}
    for heading, line in _lines(path):
        _, before, text = line.split("|")
        by_heading.setdefault(heading, []).append((plain(before), plain(text)))
    return list(by_heading.values())


def labelled_visits(path: Path, known: Collection[str]) -> list[Visit]:
    """The visits in a file of `visits/`."""
    by_heading: dict[str, Visit] = {}
    for heading, line in _lines(path):
        label, _, text = map(str.strip, line.partition("|"))
        if label not in known or not text:
            raise InputError(f"{path} has a line labelled {label!r}: see the README of the examples.")
        by_heading.setdefault(heading, []).append((label, plain(text)))
    return list(by_heading.values())


def unpunctuated(text: str) -> str:
    """The text as a hasty typist, or Whisper on a bad day, would give it."""
    return " ".join(re.sub(r"[.,!?;:]", " ", text).split()) or text


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    heading = ""
    for line in map(str.strip, path.read_text(encoding="utf-8").splitlines()):
        if line.startswith("[") and line.endswith("]"):
            heading = line[1:-1]
        elif line and not line.startswith("#"):
            yield heading, line


def _fill(template: str, slots: dict[str, list[str]], chooser: random.Random) -> str:
    def choose(match: re.Match[str]) -> str:
        return chooser.choice(slots[match[2]] if match[2] else match[1].split("|"))

    for _ in range(_MAX_DEPTH):
        template = _CHOICE.sub(choose, template)
    text = re.sub(r" ([.,!?])", r"\1", plain(template))
    return text[:1].upper() + text[1:]

"""The model-written cases in `examples/`, on which memory's judge is trained. Its README gives the formats."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

EXAMPLES = Path(__file__).with_name("examples")


class Request(NamedTuple):
    """A turn, whether it asks to forget (`topic`, `last`, `everything` or `none`), and where it names its topic."""

    text: str
    kind: str
    span: range

    @property
    def topic(self) -> str:
        return self.text[self.span.start : self.span.stop]


class Matter(NamedTuple):
    """A request, the sentences that it means, and some that it does not."""

    request: Request
    goes: list[str]
    stays: list[str]


class Life(NamedTuple):
    """What one person has told, and their later turns, each with the memory that it should bring, if any."""

    told: list[str]
    turns: list[tuple[str, str | None]]


def matters() -> list[Matter]:
    """Each request to forget, with the sentences that should go and those that should stay."""
    lines = (line.split("||") for _, line in _lines("forgetting"))
    return [Matter(_request(text.strip(), "topic"), _each(goes), _each(stays)) for text, goes, stays in lines]


def requests() -> list[Request]:
    """Every turn that asks to forget, or only seems to."""
    return [*(matter.request for matter in matters()), *(_request(line, kind) for kind, line in _lines("requests"))]


def lives() -> list[Life]:
    """The invented lives from which relevance is learned."""
    found: defaultdict[str, Life] = defaultdict(lambda: Life([], []))
    for name, line in _lines("relevance"):
        if line[0] in "?-":
            found[name].turns.extend((text, None) for text in _each(line[1:]))
        else:
            told, *later = line.split("||")
            found[name].told.append(told.strip())
            found[name].turns.extend((text, told.strip()) for group in later for text in _each(group))
    return list(found.values())


def sayings() -> dict[str, bool]:
    """Whether each tells something lasting about a life. Whatever someone wants forgotten does."""
    written = {text: kind == "lasting" for text, kind in labelled("lasting").items()}
    return {matter.goes[0]: True for matter in matters() if matter.goes} | written


def labelled(name: str) -> dict[str, str]:
    """Each sentence of a file, with the heading that it is under."""
    return {text: heading for heading, line in _lines(name) for text in _each(line)}


def _request(line: str, kind: str) -> Request:
    span = range(line.index("["), line.index("]") - 1) if "[" in line else range(0)
    return Request(line.replace("[", "").replace("]", ""), kind, span)


def _each(group: str) -> list[str]:
    return [text for text in map(str.strip, group.split("|")) if text]


def _lines(name: str) -> list[tuple[str, str]]:
    heading, found = "", []
    for line in (EXAMPLES / f"{name}.txt").read_text("utf-8").splitlines():
        if line.startswith("## "):
            heading = line[3:]
        elif line:
            found.append((heading, line))
    return found

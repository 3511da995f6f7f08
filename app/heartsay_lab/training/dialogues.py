"""Example conversations with both sides written out, in the format that `examples/README.md` gives."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from heartsay.errors import InputError
from heartsay.vocabulary import FAMILIES

SHIPPED = Path(__file__).with_name("examples") / "conversations"


@dataclass
class Exchange:
    """A turn, and what the LLM should write for it."""

    said: str
    voice: str = ""
    """The family of emotion in their voice. Empty for typed text."""
    facts: list[str] = field(default_factory=list)
    reply: str = ""


@dataclass
class Dialogue:
    """One person's visits, by the time at which each began."""

    visits: dict[datetime, list[Exchange]] = field(default_factory=dict)

    @property
    def exchanges(self) -> list[Exchange]:
        """Those of every visit, in order."""
        return [each for visit in self.visits.values() for each in visit]


def read_dialogues(folder: Path) -> list[Dialogue]:
    """Those of every `.txt` file. Raises `InputError` for a line out of place, or if there is none."""
    dialogues: list[Dialogue] = []
    for path in sorted(folder.glob("*.txt")):
        dialogues += read_file(path)
    if not dialogues:
        raise InputError(f"{folder} has no .txt file with a conversation in it: check the path.")
    return dialogues


def read_file(path: Path) -> list[Dialogue]:
    """Those of one file."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 text ({error}): check the file.") from None
    dialogues: list[Dialogue] = []
    visit: list[Exchange] | None = None
    for number, line in enumerate(lines, 1):
        mark, _, text = " ".join(line.split()).partition(" ")
        waiting = visit[-1] if visit and not visit[-1].reply else None
        if not mark or mark.startswith("#"):
            continue
        if mark == "===" and not waiting:
            dialogues.append(Dialogue())
            visit = None
        elif mark == "---" and dialogues and not waiting and (began := _time(text)):
            visit = dialogues[-1].visits.setdefault(began, [])
        elif mark == ">" and text and visit is not None and not waiting:
            visit.append(Exchange(text))
        elif mark == "~" and waiting and text.lower() in FAMILIES:
            waiting.voice = text.lower()
        elif mark == "+" and waiting and text:
            waiting.facts.append(text)
        elif mark == "<" and waiting and text:
            waiting.reply = text
        else:
            raise InputError(f"{path}, line {number}, is out of place or malformed: see the examples' README.")
    if not all(each.visits and all(visit and visit[-1].reply for visit in each.visits.values()) for each in dialogues):
        raise InputError(f"{path} has a person with no visit, a visit with no turn or a turn with no reply: finish it.")
    return dialogues


def _time(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None

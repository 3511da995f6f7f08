"""EmpatheticDialogues' situations (Rashkin et al. 2019), each with a feeling and a topic that no model chose."""

import csv
import io
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from heartsay.errors import InputError
from heartsay.text import plain
from heartsay_lab.harness import read_text

# The emotion that a writer was given, by family. Those of no one family, such as "nostalgic", are left out.
_PROMPTS = {
    "joy": "joyful content excited proud grateful hopeful",
    "sadness": "sad devastated lonely guilty ashamed embarrassed disappointed",
    "anger": "angry furious annoyed jealous",
    "fear": "afraid terrified anxious apprehensive",
    "surprise": "surprised",
    "disgust": "disgusted",
}
FAMILY_OF = {prompt: family for family, prompts in _PROMPTS.items() for prompt in prompts.split()}

# Model-written. No word here names a feeling.
_TOPICS = {
    "work": "job|work|boss|coworker|co-worker|colleague|promotion|interview|office|manager",
    "study": "school|exam|test|college|class|teacher|university|grade|homework|graduation",
    "pets": "dog|cat|puppy|kitten|pet",
    "driving": "car|driving|driver|traffic|truck|highway|parking",
    "money": "money|bill|rent|bank|loan|debt|wallet|lottery|dollar",
    "health": "doctor|hospital|surgery|cancer|dentist|illness|diagnosed",
    "travel": "vacation|trip|flight|plane|beach|hotel|cruise",
    "food": "food|restaurant|dinner|lunch|pizza|cake|sandwich|meal",
    "partner": "wife|husband|girlfriend|boyfriend|wedding|fiance",
    "children": "son|daughter|baby|kid|child|children",
    "parents": "mom|mother|dad|father|parent|grandma|grandmother|grandpa|grandfather",
    "sport": "football|soccer|basketball|baseball|gym|marathon|team",
    "home": "house|apartment|neighbor|roommate|yard",
}
_MARKS = {topic: re.compile(rf"\b(?:{words})s?\b", re.IGNORECASE) for topic, words in _TOPICS.items()}


@dataclass(frozen=True)
class Situation:
    text: str
    topic: str
    family: str


def held_out(text: str) -> bool:
    """Whether the text heads' training sets this situation aside for figures. Training needs torch, so a test
    holds this copy of its rule to the original."""
    return zlib.crc32(text.lower().encode()) % 10 < 3


def topic_of(text: str) -> str | None:
    """The one topic whose words the text uses; None for none or several."""
    topics = [topic for topic, marks in _MARKS.items() if marks.search(text)]
    return topics[0] if len(topics) == 1 else None


def read_situations(path: Path) -> list[Situation]:
    """The distinct held-out situations that have one topic and one family, whatever the order of the rows."""
    found = {}
    for emotion, written in _rows(path / "empathetic_situations.csv" if path.is_dir() else path):
        text, family = plain(written), FAMILY_OF.get(emotion.lower())
        if family and held_out(text) and (topic := topic_of(text)):
            found[text.lower()] = Situation(text, topic, family)
    return [found[text] for text in sorted(found)]


def _rows(path: Path) -> list[tuple[str, str]]:
    text = read_text(path)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: not valid CSV ({error}). Check its quoting.") from None
        for at, (_, row) in enumerate(rows):
            header = [cell.lower() for cell in row]
            if {"emotion", "text"} <= set(header):
                return [_row(path, line, header, cells) for line, cells in rows[at + 1 :] if any(cells)]
    raise InputError(f"{path} lacks the column emotion or text: give a CSV of id,emotion,text.")


def _row(path: Path, line: int, header: list[str], cells: list[str]) -> tuple[str, str]:
    if any(cells[len(header) :]):
        raise InputError(f"{path}, line {line}: more cells than columns. Put the text in quotes.")
    row = dict(zip(header, cells, strict=False))
    if missing := [name for name in ("emotion", "text") if name not in row]:
        raise InputError(f"{path}, line {line}: the {missing[0]} is missing. Fill it in, or remove the row.")
    return row["emotion"], row["text"]

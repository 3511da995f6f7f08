"""Readers for the public corpora, in the layouts that the model cards describe."""

import csv
import io
import json
import zlib
from dataclasses import dataclass
from pathlib import Path

from heartsay.errors import InputError
from heartsay.text import plain
from heartsay.vocabulary import FAMILIES

GLAD = ("joyful", "content", "excited", "proud", "grateful", "hopeful")
ORDINARY_DISTRESS = ("sad", "lonely", "anxious")

# Of every ten situations, three are kept for figures and one for choosing thresholds. The text itself
# decides, so the split is the same for every head and a repeated text cannot be on both sides.
_SITUATION_SPLITS = ("test",) * 3 + ("dev",) + ("train",) * 6
# Conversations are dealt whole and in turn, so that nobody speaks on both sides.
_DIALOGUE_SPLITS = ("train", "train", "dev", "train", "test")


@dataclass(frozen=True)
class Comment:
    """A GoEmotions comment, with every label that its raters agreed on."""

    text: str
    families: tuple[str, ...]
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Situation:
    """An EmpatheticDialogues situation, and the emotion it was written for."""

    text: str
    emotion: str


@dataclass(frozen=True)
class SpeakerTurn:
    """A turn of an EmpatheticDialogues speaker, the listener's words before it, and the whole story's emotion."""

    text: str
    before: str
    emotion: str


def goemotions(data: Path, split: str) -> list[Comment]:
    """The `train`, `dev` or `test` comments."""
    coarse = _labelled(data / "goemotions" / "ekman", split)
    fine = dict(_labelled(data / "goemotions" / "original", split))
    if unknown := {name for _, names in coarse for name in names} - set(FAMILIES):
        raise InputError(f"{data}/goemotions/ekman/labels.txt names {min(unknown)!r}: use the seven families.")
    return [Comment(plain(text), families, fine.get(text, ())) for text, families in coarse]


def situations(data: Path, split: str) -> list[Situation]:
    """The `train`, `dev` or `test` part of `empathetic_situations.csv`."""
    rows = _table(data / "empathetic_situations.csv", "emotion", "text")
    every = [Situation(plain(text), emotion) for emotion, text in rows]
    return [each for each in every if each.text and split_of(each.text) == split]


def support_turns(data: Path, role: str, split: str | None = None) -> list[str]:
    """What the `seeker` or the `supporter` says in `esconv.jsonl`: in every dialogue, or in those of one split."""
    path = data / "esconv.jsonl"
    turns: list[str] = []
    for number, line in enumerate(_read(path).split("\n"), 1):
        try:
            dialog = json.loads(line)["dialog"] if line.strip() else []
            if split in (None, _DIALOGUE_SPLITS[(number - 1) % len(_DIALOGUE_SPLITS)]):
                turns += [plain(turn["text"]) for turn in dialog if turn["role"] == role]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}, line {number}: expected JSON with dialog[{{role, text}}].") from error
    return [turn for turn in turns if turn]


def speaker_turns(data: Path, split: str) -> list[SpeakerTurn]:
    """What the speakers of `empathetic_dialogues.jsonl` say. A dialogue is in the same split as its situation."""
    rows = _table(data / "empathetic_situations.csv", "id", "text")
    wanted = {name for name, text in rows if split_of(plain(text)) == split}
    path = data / "empathetic_dialogues.jsonl"
    turns: list[SpeakerTurn] = []
    for number, line in enumerate(_read(path).split("\n"), 1):
        try:
            if line.strip() and (each := json.loads(line))["id"] in wanted:
                texts = ["", *(plain(turn["text"]) for turn in each["dialog"])]
                spoken = (at for at, turn in enumerate(each["dialog"]) if turn["role"] == "speaker")
                turns += [SpeakerTurn(texts[at + 1], texts[at], each["emotion"]) for at in spoken]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}, line {number}: expected JSON with id, emotion and dialog.") from error
    return [turn for turn in turns if turn.text]


def speaker_sides(data: Path, split: str) -> list[list[SpeakerTurn]]:
    """`speaker_turns`, by dialogue."""
    sides: list[list[SpeakerTurn]] = []
    for each in speaker_turns(data, split):
        sides += [[]] * (not each.before or not sides)
        sides[-1].append(each)
    return sides


def chat_turns(data: Path, split: str) -> list[str]:
    """What friends say to each other in one split of the LoCoMo files in `locomo/`, if there are any."""
    turns: list[str] = []
    for path in sorted((data / "locomo").glob("*.json")):
        try:
            for index, sample in enumerate(json.loads(_read(path))):
                if split == _DIALOGUE_SPLITS[index % len(_DIALOGUE_SPLITS)]:
                    sessions = [each for each in sample["conversation"].values() if isinstance(each, list)]
                    turns += [plain(turn["text"]) for session in sessions for turn in session]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not in LoCoMo's layout: replace it, or move it away.") from error
    return [turn for turn in turns if turn]


def read_aloud(data: Path) -> list[str]:
    """The transcripts of `read_speech/`."""
    return [plain(text).capitalize() for _, text in _table(data / "read_speech" / "manifest.csv", "path", "text")]


def self_harm(data: Path) -> list[tuple[str, bool]]:
    """Each text of `self_harm.csv`, and whether it is labelled self-harm. For measuring only."""
    path = data / "self_harm.csv"
    rows = _table(path, "self_harm", "text")
    if any(flag not in ("0", "1") for flag, _ in rows):
        raise InputError(f"{path}: the self_harm column must be 0 or 1.")
    return [(text, flag == "1") for flag, text in rows]


def split_of(text: str) -> str:
    """The split that a situation belongs to, which depends only on its words."""
    return _SITUATION_SPLITS[zlib.crc32(text.lower().encode()) % len(_SITUATION_SPLITS)]


def _read(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): check the data folder.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8.") from error
    if not text.strip():
        raise InputError(f"{path} is empty: check the data folder.")
    return text


def _table(path: Path, first: str, second: str) -> list[tuple[str, str]]:
    try:
        rows = list(csv.DictReader(io.StringIO(_read(path))))
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV ({error}): check its quoting.") from error
    if not rows or any(row.get(first) is None or row.get(second) is None for row in rows):
        raise InputError(f"{path} needs the columns {first} and {second}, filled in every row.")
    return [(row[first], row[second]) for row in rows]


def _labelled(folder: Path, split: str) -> list[tuple[str, tuple[str, ...]]]:
    names = {str(index): name for index, name in enumerate(_read(folder / "labels.txt").split())}
    path = folder / f"{split}.tsv"
    rows = []
    for number, line in enumerate(_read(path).rstrip("\n").split("\n"), 1):
        try:
            text, ids, *_ = line.split("\t")
            rows.append((text, tuple(names[each] for each in ids.split(","))))
        except (ValueError, KeyError) as error:
            raise InputError(f"{path}, line {number}: expected text, a tab, and ids from labels.txt.") from error
    return rows

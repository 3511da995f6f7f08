"""Reads a file in the layout of LoCoMo's `locomo10.json` (Maharana et al. 2024)."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from heartsay.errors import InputError
from heartsay_lab.harness import read_json

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
# These questions have no answer by design.
ADVERSARIAL = 5

_SESSION = re.compile(r"session_(\d+)")
# Also as the file sometimes has them: "D8:6; D9:17", "D:11:26", "D30:05".
_TURN_ID = re.compile(r"D:?(\d{1,9}):(\d{1,9})", re.IGNORECASE)
_NOUNS: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}

T = TypeVar("T")


@dataclass(frozen=True)
class Question:
    """A question whose recall can be scored, with the ids of the turns that answer it."""

    text: str
    category: int
    evidence: frozenset[str]


@dataclass(frozen=True)
class Asked:
    """Any question of the file. `id` is its conversation and its place in `qa`. Category 5 has no `answer`."""

    id: str
    text: str
    category: int
    answer: str | None


@dataclass(frozen=True)
class Sample:
    """A conversation, as the turns that `memory import` reads, and the questions that can be scored on it."""

    name: str
    turns: list[dict[str, str]]
    questions: list[Question]
    asked: list[Asked]

    @property
    def speakers(self) -> list[str]:
        """Their names, in the order that they first speak."""
        return list(dict.fromkeys(turn["speaker"] for turn in self.turns))


class _FieldError(Exception):
    """A field and what is wrong with it."""


def read_samples(path: Path, *, answers: bool = False) -> tuple[list[Sample], dict[str, int]]:
    """The conversations, and counts of what had to be repaired or left out.

    With `answers`, every question's answer is read and required. Raises `InputError`, naming any field that is wrong.
    """
    samples = read_json(path, "a LoCoMo file")
    flaws = Counter(dict.fromkeys(("repaired_evidence", "dropped_evidence", "skipped_questions"), 0))
    try:
        every = samples if isinstance(samples, list) else [samples]
        found = [_sample(each, at, flaws, answers=answers) for at, each in enumerate(every)]
        if answers and len({sample.name for sample in found}) < len(found):
            raise _FieldError("a sample_id is repeated")
    except _FieldError as error:
        raise InputError(f"{path}: {error}. Give a file in the layout of locomo10.json.") from None
    if not any(sample.questions for sample in found):
        raise InputError(f"{path}: no qa of categories 1 to 4 has evidence that names a turn. Give a LoCoMo file.")
    return [sample for sample in found if sample.questions], dict(flaws)


def evidence_ids(entries: Sequence[object], known: Collection[str], flaws: Counter[str]) -> frozenset[str]:
    """The turns that the entries name. One written oddly counts as repaired, and one that names none as dropped."""
    found: set[str] = set()
    for entry in map(str, entries):
        if entry in known:
            found.add(entry)
            continue
        named = [f"D{int(session)}:{int(turn)}" for session, turn in _TURN_ID.findall(entry)]
        usable = [each for each in named if each in known]
        flaws["repaired_evidence"] += bool(usable)
        flaws["dropped_evidence"] += len(named) - len(usable) if named else 1
        found.update(usable)
    return frozenset(found)


def _field(holder: object, where: str, name: str, kind: type[T]) -> T:
    if not isinstance(holder, dict):
        raise _FieldError(f"{where} is not an object")
    if not isinstance(value := holder.get(name), kind):
        raise _FieldError(f"{where}.{name} is {'missing' if value is None else f'not {_NOUNS[kind]}'}")
    return value


def _sample(sample: Any, at: int, flaws: Counter[str], *, answers: bool) -> Sample:
    turns = list(_turns(_field(sample, f"[{at}]", "conversation", dict), f"[{at}].conversation"))
    known = {turn["id"] for turn in turns}
    name, questions, asked = str(sample.get("sample_id") or at + 1), [], []
    for number, entry in enumerate(_field(sample, f"[{at}]", "qa", list)):
        where = f"[{at}].qa[{number}]"
        text = _field(entry, where, "question", str)
        category = str(entry.get("category")).strip().removesuffix(".0")
        if category not in map(str, (*CATEGORIES, ADVERSARIAL)):
            raise _FieldError(f"{where}.category is not a number from 1 to 5")
        if answers and text.strip():
            answer = None if int(category) == ADVERSARIAL else _answer(entry, where)
            asked.append(Asked(f"{name}/{number}", text.strip(), int(category), answer))
        if int(category) == ADVERSARIAL:
            continue
        entries = [entry["evidence"]] if isinstance(entry.get("evidence"), str) else None
        evidence = evidence_ids(entries or _field(entry, where, "evidence", list), known, flaws)
        if evidence and text.strip():
            questions.append(Question(text, int(category), evidence))
        else:
            flaws["skipped_questions"] += 1
    return Sample(name, turns, questions, asked)


def _answer(entry: dict[str, object], where: str) -> str:
    answer = entry.get("answer")
    # Years and counts are bare numbers in the file.
    return str(answer).removesuffix(".0") if isinstance(answer, int | float) else _field(entry, where, "answer", str)


def _turns(conversation: dict[str, object], where: str) -> Iterator[dict[str, str]]:
    sessions = sorted((int(found[1]), key) for key in conversation if (found := _SESSION.fullmatch(key)))
    if not sessions:
        raise _FieldError(f"{where}.session_1 is missing")
    seen = set()
    for _, session in sessions:
        for number, turn in enumerate(_field(conversation, where, session, list)):
            here = f"{where}.{session}[{number}]"
            turn_id, speaker, text = (_field(turn, here, name, str).strip() for name in ("dia_id", "speaker", "text"))
            if not turn_id or turn_id in seen:
                raise _FieldError(f"{here}.dia_id is empty or repeated")
            seen.add(turn_id)
            if text:  # else it is only a picture
                time = _time(_field(conversation, where, f"{session}_date_time", str), f"{where}.{session}_date_time")
                yield {
                    "id": turn_id,
                    "session": session,
                    "time": time,
                    "role": "user",
                    "speaker": speaker,
                    "text": text,
                }


def _time(text: str, where: str) -> str:
    """ISO 8601, with no zone unless it had one: import reads that in the user's."""
    with suppress(ValueError):
        return datetime.strptime(text.strip(), "%I:%M %p on %d %B, %Y").isoformat()  # noqa: DTZ007
    with suppress(ValueError):
        return datetime.fromisoformat(text.strip()).isoformat()
    raise _FieldError(f'{where} is not a time like "1:56 pm on 8 May, 2023"')

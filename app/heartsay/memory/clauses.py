"""Cutting a sentence at its conjunctions, so that one part can be forgotten and the other kept."""

import re
from collections.abc import Iterator

from heartsay.memory import lexical
from heartsay.memory.dates import without_dates
from heartsay.memory.names import NAME, WHOSE

_JOINT = re.compile(
    r"(?:,? (?:and|but|so|because|though|although|anyway)|[,;:]| [-–—]) (?=(?:now |then |honestly,? )?"
    r"(?:[Ii]\b(?! think\b| guess\b| mean\b| were\b| are\b)|[Ii]m\b|[Ww]e\b|[Ii]ts?\b|s?he\b"
    r"|[Mm]y \w+(?:'s| [A-Z]\w+)?(?: name)? (?:is|was|has|\w+s|\w+ed)\b"
    rf"|{NAME} (?:is|was|has|lives|works)\b))"
)
# "My wife and I" is one subject.
_HALF_A_SUBJECT = re.compile(rf"(?:{WHOSE}\w+(?: {NAME})?|{NAME})", re.IGNORECASE)
# "When I get anxious," and "Last week," belong to the clause after them.
_SETTING = re.compile(
    r"(?:when(?:ever)?|(?:ever )?since|after|before|every|last|next|yesterday|on)\b[^,]*", re.IGNORECASE
)
# Cut loose from its "if" or its "she said", a clause would pass for the speaker's own claim.
_DEPENDS = re.compile(r"\b(?:if|unless|said|says|thinks|claims|reckons)\b|[\"“”]", re.IGNORECASE)
_POINTS_OUTSIDE = re.compile(
    r"\b(?:you|your|yours|u|he|she|it|they|them|him|these(?! days)|those|this|there)\b|\b(?:that|one|her|to)\W*$",
    re.IGNORECASE,
)


def clauses(sentence: str) -> list[str]:
    """The clauses of a sentence, each written as a sentence. One that cannot be cut is given as it is."""
    parts = [] if _DEPENDS.search(sentence) else [part.strip(" ,.!…") for part in _parts(lexical.plain(sentence))]
    parts = [part for part in parts if " " in part]
    return [*map(_as_sentence, parts)] if len(parts) > 1 else [sentence]


def stands_alone(clause: str) -> bool:
    """Whether a clause has no pronoun that needs the words around it."""
    return not _POINTS_OUTSIDE.search(without_dates(clause))


def _as_sentence(clause: str) -> str:
    first = clause[0].upper()
    first = first if first.lower() == clause[0] else clause[0]  # µg has no capital
    return f"{first}{clause[1:]}{'' if clause.endswith('?') else '.'}"


def _parts(sentence: str) -> Iterator[str]:
    start = 0
    for joint in _JOINT.finditer(sentence):
        part = sentence[start : joint.start()]
        if not (_HALF_A_SUBJECT if joint[0] == " and " else _SETTING).fullmatch(part):
            yield part
            start = joint.end()
    yield sentence[start:]

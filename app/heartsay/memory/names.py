"""Names in what a person says, whose they are, and the spellings that speech recognition gives one name."""

import re
import unicodedata
from collections.abc import Set
from typing import NamedTuple

import jellyfish

from heartsay.memory.dates import MONTHS, WEEKDAYS
from heartsay.memory.roles import FAMILY, OTHERS, PETS

# Below this Jaro-Winkler similarity, two words with the same consonants are two names: Teo and Tayo pass.
ALIKE = 0.7
# With other consonants, a word must be all but the same: Teo and Theo.
NEARLY_SAME = 0.9

WORD = re.compile(r"[^\W\d_]+(?:'(?!s\b|ll\b|d\b|m\b|ve\b|re\b|t\b)[^\W\d_]+)?")
# Names that are also everyday words, and so count as names only with their capital.
ALSO_WORDS = re.compile(
    "will|may|mark|bill|rose|hope|grace|faith|joy|dawn|june|april|august|summer|pat|sue|rob|jack|art|max|ray|sunny"
    "|frank|chase|grant|lily|daisy|ivy|holly|nick|drew|miles|penny|sandy|rich|guy|don|bob|carol|biscuit|lucky|pepper"
    "|ginger|cookie|buddy|bath|reading|nice|turkey|china|apple"
)
_NO_NAME = re.compile(rf"i|ok|okay|god|mr|mrs|ms|dr|st|mum|mom|dad|heartsay|{'|'.join((*WEEKDAYS, *MONTHS))}")
_SPELLINGS = [
    (re.compile(written), sound)
    for written, sound in [
        ("^wr", "r"),
        ("^kn", "n"),
        ("^sio", "shi"),
        ("^sean$|^shaun$", "shawn"),
        ("bh|mh$", "v"),
        ("ph", "f"),
        ("c(?=[eiy])|z", "s"),
        ("ch(?=[rl])|ck|c(?!h)|q", "k"),
        ("x", "ks"),
        ("(?<![cst])(?<!^)h(?![aeiou])", ""),
        ("(?:ie|ey|ee)$|y", "i"),
        (r"([^eo])\1", r"\1"),
    ]
]

ROLE = rf"best friend|(?:{FAMILY})(?:-in-law)?|{OTHERS}|{PETS}"
_NAME_WORD = (
    r"(?!(?:I|My|Our|We|The|An?|He|She|They|It|This|That|Here|There|Who|What|Nobody|Today)\b)"
    r"[A-ZÀ-ÞĀ-Ž][^\W\d_]*(?:['-][A-Z]\w+)?"
)
NAME = rf"(?-i:{_NAME_WORD}(?: {_NAME_WORD})?)"
WHOSE = r"(?:my|our) (?:new |old |little |big |younger |older |eldest |youngest )?"
_PERSON = re.compile(rf"\b{WHOSE}(?P<role>{ROLE})\b(?:,? (?P<name>{NAME}))?", re.IGNORECASE)
_INTRODUCTIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b{WHOSE}(?P<role>{ROLE})(?:,| is|'s name is)? (?P<name>{NAME})",
        rf"\b(?P<role>{ROLE})(?: is|'s)? (?:called|named) (?P<name>{NAME})",
        rf"\b(?P<name>{NAME})(?: is|,) {WHOSE}(?P<role>{ROLE})(?:'s name|(?!['\w]))",
    )
]
_SAME_ROLE = {"mum": "mother", "mom": "mother", "dad": "father", "counselor": "counsellor", "neighbor": "neighbour"}


class Introduction(NamedTuple):
    """A name, and what its bearer is to the speaker."""

    name: str
    role: str


def introductions(text: str) -> list[Introduction]:
    """Each name that a text sets beside a role, as in "my sister Ana" or "Pip is our dog"."""
    found = (match for pattern in _INTRODUCTIONS for match in pattern.finditer(text))
    named = (match for match in found if not _NO_NAME.fullmatch(match["name"].lower()))
    return list(dict.fromkeys(Introduction(match["name"], _role(match)) for match in named))


def roles_in(text: str) -> list[str]:
    """The speaker's people and pets that a text brings up by their role."""
    return list(dict.fromkeys(map(_role, _PERSON.finditer(text))))


def _role(match: re.Match[str]) -> str:
    return _SAME_ROLE.get(match["role"].casefold(), match["role"].casefold())


def folded(word: str) -> str:
    """A word without case, accents or apostrophes: Whisper writes Zoë as Zoe."""
    return "".join(each for each in unicodedata.normalize("NFKD", word.casefold()) if each.isalnum())


def sound(word: str) -> str:
    """The same for spellings that sound the same, such as Wren and Ren. Vowels count, so Ron differs."""
    word = folded(word)
    for written, heard in _SPELLINGS:
        word = written.sub(heard, word)
    return word


def nearest(word: str, names: Set[str], maybe_names: Set[str]) -> str | None:
    """The name that a word is most likely a mishearing of, if any is close.

    One that may be an ordinary word must have the same consonants, or Ren would find "Rent".
    """
    consonants = jellyfish.metaphone(sound(word))

    def likeness(name: str) -> float:
        similarity = jellyfish.jaro_winkler_similarity(sound(word), sound(name))
        if consonants and jellyfish.metaphone(sound(name)) == consonants:
            return similarity + (NEARLY_SAME - ALIKE)
        return similarity if name in names else 0.0

    best = max(sorted(names | maybe_names), key=likeness, default=None)
    return best if best and likeness(best) >= NEARLY_SAME else None


def names_in(text: str) -> list[str]:
    """Capitalised words and runs of them, except where a sentence's start would explain the capital."""
    names: list[str] = []
    end = -1
    for word in WORD.finditer(text):
        before = text[max(word.start() - 6, 0) : word.start()].rstrip(" \"'“‘(*")
        opens = not before or (before[-1] in ".!?…:\n" and not re.search(r"\b(?:Dr|Mrs?|Ms|St)\.$", before))
        if opens or not word[0][0].isupper() or len(word[0]) < 2 or _NO_NAME.fullmatch(word[0].lower()):
            continue
        if names and text[end : word.start()] == " ":
            names[-1] += f" {word[0]}"
        else:
            names.append(word[0])
        end = word.end()
    return names

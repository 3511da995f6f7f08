"""Names in what a person says, and the spellings that speech recognition gives one name."""

import re
import unicodedata
from collections.abc import Set

import jellyfish

from heartsay.memory.dates import MONTHS, WEEKDAYS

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

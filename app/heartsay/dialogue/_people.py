"""Whom a memory is about, and whether a turn speaks of them."""

import re
from collections.abc import Iterable

from heartsay.memory import Kind, Recalled

KIN = (
    r"mum|mom|mother|dad|father|parents?|wife|husband|partner|\w*friend|sister|brother|son|daughter|"
    r"grand(?:m|p|f|s|d|ch)\w+|aunt|uncle|cousin|boss|neighbou?r"
)
_ALSO_CALLED = {
    word: group
    for group in ("mother|mum|mom|mam", "father|dad", "grandmother|grandma|gran|nan", "grandfather|grandpa|grandad")
    for word in group.split("|")
}
# "My oldest friend Joyce", "My mother" or "Karim", but not "My father's dog".
_SUBJECT = re.compile(
    rf"(?:(?:My|Our) (?:\w+ )?(?P<kin>{KIN})(?: (?P<called>[A-Z][a-z]+))?"
    r"|(?!(?:My|Our|We|The|It|This|That|There|An?)\b|\w+ing\b)(?P<name>[A-Z][a-z]+)) "
)
_DIED = re.compile(r"(?:has )?(?:died|passed away)\b")
# A verb in the present. "Joyce is my friend" is how memory introduces the dead as well.
_LIVING = re.compile(r"(?!was |is (?:my|our|called) |always )[a-z]+s\b")
# A person has many of these, so the word alone names nobody.
_ANY_OF_SEVERAL = ("friend", "neighbour", "neighbor", "cousin")


def _said_of(text: str, memory: Recalled) -> tuple[bool, str] | None:
    """Whether these words mention the person whom the memory opens with, and what it says of that person."""
    found = _SUBJECT.match(memory.text)
    # Any sentence opens with a capital, so only a fact about a person is trusted to open with a name.
    if not found or (found["name"] and memory.kind is not Kind.PERSON):
        return None
    kin = None if found["called"] and found["kin"] in _ANY_OF_SEVERAL else found["kin"]
    words = (_ALSO_CALLED.get(word.lower(), word) for word in (found["called"], found["name"], kin) if word)
    return bool(re.search(rf"\b(?:{'|'.join(words)})\b", text, re.IGNORECASE)), memory.text[found.end() :]


def is_about_someone_else(text: str, memory: Recalled) -> bool:
    said = _said_of(text, memory)
    return said is not None and not said[0]


def known_to_have_died(text: str, memories: Iterable[Recalled]) -> bool | None:
    """True if a memory has the death of someone in these words, False if one has them living, and otherwise None."""
    known = [said[1] for memory in memories if (said := _said_of(text, memory)) and said[0]]
    if any(map(_DIED.match, known)):
        return True
    return False if any(map(_LIVING.match, known)) else None

"""Cutting a turn into the clauses that it asserts, each able to stand alone."""

import re
from collections.abc import Iterator

from heartsay.memory import lexical
from heartsay.memory.forget_parsing import forget_request
from heartsay.memory.names import names_in
from heartsay.memory.patterns import COMPANIONS, NAME, WHOSE

# A longer clause is a story, which stays a turn.
MAX_CLAUSE_CHARS = 200

_JOINT = re.compile(
    r"(?:,? (?:and|but|so|because|though|although|anyway)|[,;:]| [-–—]) (?=(?:now |then |honestly,? )?"
    r"(?:[Ii]\b(?! think\b| guess\b| mean\b| were\b| are\b)|[Ii]m\b|[Ww]e\b|[Ii]ts?\b|s?he\b|that (?:really "
    r"|always )?help|[Mm]y \w+(?:'s| [A-Z]\w+)?(?: name)? (?:is|was|has|\w+s|\w+ed)\b"
    rf"|{NAME} (?:is|was|has|lives|works)\b))"
)
# "My wife and I" is one subject.
_HALF_A_SUBJECT = re.compile(rf"(?:{WHOSE}\w+(?: {NAME})?|{NAME})", re.IGNORECASE)
# "When I get anxious," and "Last week," belong to the clause after them.
_SETTING = re.compile(
    r"(?:when(?:ever)?|(?:ever )?since|after|before|every|last|next|yesterday|on)\b[^,]*", re.IGNORECASE
)
_LEAD_IN = re.compile(
    r"^(?:(?:and|but|so|well|oh|hey|hi|hello|ok|okay|um+|uh+|hmm+|ugh|yes|yeah|no(?! one| longer)|also|actually|anyway"
    r"|honestly|now|then|plus|lately|sadly|luckily|basically|apparently|unfortunately|thankfully|like(?=,)|i mean"
    r"|(?:good|great|big|bad) news|to be honest|for the record|these days|fyi|btw|did i (?:mention|tell you)"
    r"|by the way|guess what|you know|please|(?:remember|note|(?:don't|do not) forget|keep in mind|you should know)"
    r"(?: that)?|just so you know)\b[,.!:]* )+",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(r",? (?:by the way|btw|you know|to be honest|lol|haha|thanks)$", re.IGNORECASE)
_HESITATION = re.compile(r",? \b(?:um+|uh+|erm)\b,?(?= )|, (?:you know|like|i mean),", re.IGNORECASE)
_STUTTER = re.compile(r"\b(i|i'm|i've|my|we|the),? (?:\1\b,? )+", re.IGNORECASE)
# Supposed or quoted, and so not asserted.
_UNASSERTED = re.compile(
    r"\b(?:if|unless|suppose|imagine|pretend|wish|maybe|perhaps|might|hypothetically|kidding|joking|let's say"
    r"|dreamt|dreamed|had a dream|in my dream|not true|yeah right|role.?play|repeat after me)\b|[\"“”]",
    re.IGNORECASE,
)
_JOKE = re.compile(r"\b(?:just|only) (?:kidding|joking)\b|\bjk\b", re.IGNORECASE)
# What follows is somebody else's claim.
_REPORTED = re.compile(r"\b(?:said|says|thinks|claims|reckons)\b", re.IGNORECASE)
_PERSON = re.compile(rf"\b{WHOSE}(?:{COMPANIONS})\b(?:,? (?P<name>{NAME}))?", re.IGNORECASE)
_NAMED = re.compile(rf"(?:called|named|name is|name's) (?P<name>{NAME})|^(?P<first>{NAME}) is {WHOSE}", re.IGNORECASE)
_PRONOUN = re.compile(r"s?he(?:(?P<short>'s)|(?= ))", re.IGNORECASE)
_PERFECT = re.compile(
    r" (?:\w+ly |just |never |already )?(?:been|got|had|gone|left|taken|lost|broken|moved|started|stopped|decided"
    r"|asked|passed|died)\b"
)


def sentences_of(text: str) -> Iterator[str]:
    """The sentences of a turn that ask nothing, less the hesitations of speech."""
    text = lexical.plain(text)
    if _JOKE.search(text) or forget_request(text):
        return
    for sentence in lexical.sentences(text):
        if not lexical.is_question(sentence):
            yield _STUTTER.sub(r"\1 ", _HESITATION.sub("", " ".join(sentence.split())))


def is_asserted(sentence: str) -> bool:
    """Whether a sentence tells how things are, and not how they might be."""
    return not _UNASSERTED.search(sentence)


def is_reported(clause: str) -> bool:
    """Whether a clause passes on what somebody else says."""
    return bool(_REPORTED.search(clause))


def clauses(text: str) -> list[str]:
    """The asserted clauses of a turn. A leading "she" is replaced by the one person whom it can mean."""
    found: list[str] = []
    person = None
    for sentence in filter(is_asserted, sentences_of(text)):
        for part in _parts(sentence):
            clause = without_lead_in(part)
            if person and (pronoun := _PRONOUN.match(clause)):
                rest = clause[pronoun.end() :]
                verb = "" if not pronoun["short"] else " has" if _PERFECT.match(rest) else " is"
                clause = f"{person}{verb}{rest}"
            elif people := people_in(clause):
                person = people[0] if len(people) == 1 else None
            elif names_in(clause):
                person = None
            if " " in clause and len(clause) <= MAX_CLAUSE_CHARS:
                found.append(clause)
    return found


def without_lead_in(text: str) -> str:
    """A clause less its "Well, anyway," and its final mark."""
    return _SIGN_OFF.sub("", _LEAD_IN.sub("", text).strip(" ,.!…"))


def as_sentence(clause: str) -> str:
    """A clause as it is stored and shown."""
    first = clause[0].upper()
    return f"{first if first.lower() == clause[0] else clause[0]}{clause[1:]}."  # µg has no capital


def people_in(text: str) -> list[str]:
    """The user's people and pets that a text brings up, by name where it gives one."""
    people = [found["name"] or found[0] for found in _PERSON.finditer(text)]
    if len(people) <= 1 and (named := _NAMED.search(text)):
        return [named["name"] or named["first"]]
    return list(dict.fromkeys(people))


def _parts(sentence: str) -> Iterator[str]:
    start = 0
    for joint in _JOINT.finditer(sentence):
        part = sentence[start : joint.start()]
        if is_reported(part):
            break
        if (_HALF_A_SUBJECT if joint[0] == " and " else _SETTING).fullmatch(without_lead_in(part)):
            continue
        yield part
        start = joint.end()
    yield sentence[start:]

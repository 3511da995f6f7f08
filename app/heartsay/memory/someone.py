"""Finding the name that a question asks a fact about, as in "When did Ana move?". Only its memories can answer."""

import re

from heartsay.memory import lexical
from heartsay.memory.dates import MONTHS, WEEKDAYS

_NOBODY = frozenset(("heartsay", *MONTHS, *WEEKDAYS))
# A name with a second capital beside it is a public figure, a title or a place.
_NAME = r"(?<![A-Z]\. )([A-ZÀ-Þ][a-zß-ÿ]+)(?![\w-]| (?:da |de |of |the |van |von )?[A-Z])"
# "What is Brie made of?" asks about a thing.
_OF_THINGS = r"located|situated|used|known|famous|made|founded|built|invented|discovered|celebrated|spoken|short"
_PLACES = [
    re.compile(pattern)
    for pattern in (
        rf"\b(?i:did|does|do|has|have|had|will|would|might|could|can)(?:n't)? (?:both )?{_NAME},? (?!mean|stand for)\w",
        rf"\b(?i:is|was|are|were|wh\w+'s) (?:both )?{_NAME} (?!(?:{_OF_THINGS}|an?|the)\b)\w",
        rf"\b[a-z]+ {_NAME} (?:has|had|\w+s to|(?!(?:{_OF_THINGS})\b)\w+ed)\b",
        rf"\b(?:[a-z]+|^[A-Z][a-z]+|[Ww]h\w+'s) {_NAME}(?:'s|(?<=s)') (?!Day|Eve|law|theorem|disease|syndrome)",
        rf"\b(?:(?:[Aa]ccording|important|happened|belongs?|mean|gift|sa(?:y|id)) to|for|by|between)"
        rf" {_NAME}(?:[?,]|$| [a-z])",
        rf"\b(?:impress|describ|inspir|motivat|help|support|encourag|frustrat|influenc|invit|prompt)\w* {_NAME}",
        rf"\b(?:[Ww]hat (?!is|was)\w+(?:s|ed)|[Ww]ho \w+ to \w+) {_NAME} [a-z]",
        rf"\b(?:gave|gives?|got|keeps?|led|made|makes?|taught|told|that|what|which|when|where|why) {_NAME} [a-z]",
    )
]
# These ask for an opinion, or are about the two who are talking.
_NOT_A_LOOKUP = re.compile(r"\b(?:i|me|we|(?-i:us)|should|you(?! (?:remember|recall|know)\b))\b", re.IGNORECASE)
_PLAIN_LOOKUP = re.compile(r"\b(?:where|when|who|which|what|how (?:old|many|much|long|often))\b", re.IGNORECASE)
_LEAD = re.compile(r"\b(?:(?:can|could|would) you (?:please )?)?(?:tell|remind) me\b", re.IGNORECASE)
# More than any spoken question, and it bounds the patterns' work.
MAX_CHARS = 2_000


def person_asked_about(text: str) -> str | None:
    """The name of whoever the text's last sentence asks a fact about."""
    text = lexical.plain(text[-MAX_CHARS:])
    *before, question = lexical.sentences(text) or [""]
    if not lexical.is_question(question) or _NOT_A_LOOKUP.search(_LEAD.sub("", question)):
        return None
    # After "I can't stop crying.", "Why did Tom leave?" is no quiz.
    if lexical.FIRST_PERSON.search(" ".join(before)) and not _PLAIN_LOOKUP.search(question):
        return None
    names = (found[1] for pattern in _PLACES for found in pattern.finditer(question))
    return next((name for name in names if name.lower() not in _NOBODY), None)

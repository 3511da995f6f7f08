"""What a sentence of a reply takes to be true of the person's life, restated in their voice for the entailment model.

Feelings, guesses, praise and advice are not claims. Whether a claim is invented is for the model to say.
"""

import re

from heartsay_lab.studies.wording import words

_AS_ME = {
    **{"you are": "I am", "you were": "I was", "you're": "I am", "you've": "I have", "you'd": "I had"},
    **{"your": "my", "yours": "mine", "yourself": "myself", "you": "I"},
}
_YOU = re.compile(rf"\b(?:{'|'.join(_AS_ME)})(?![\w'])", re.IGNORECASE)
_OBJECT = re.compile(r"\b(to|for|with|at|on|of|from|about|by|\w+s|\w+ed|taught|left|made|gave) I\b(?! (?:am|was|have))")
_CLAUSES = re.compile(r"[;:]|,? \b(?:but|because|since|so(?= you| he| she)|and(?= you| he| she))\b|, and\b")
_REPORTED = re.compile(
    r"\b(?:you(?:'ve| have)?(?: once| also)? (?:told me|mentioned|said)|i (?:remember|recall))"
    r"(?: that| how| when)? (.+)",
    re.IGNORECASE,
)
_HEDGED = re.compile(
    r"\b(?:must|might|may|would|could|can|can't|will|should|maybe|perhaps|probably|if|hope|wish|sounds?|seems?)\b"
    r"|'ll\b",
    re.IGNORECASE,
)
_PAST = r"\w+ed|were|had|did|went|lost|got|took|left|made|met|grew|won|spent|gave|found|broke|came|saw|bought"
_STATED = re.compile(
    rf"\b[Yy]ou(?:'ve| have| always| never| often| usually| (?:{_PAST}|live|work|own|like|love|enjoy|play)\b"
    r"|(?:'re| are) an? ).*"
    r"|(?:^|(?<=that )|(?<=know )|(?<=sure )|(?<=, ))"
    rf"(?:[Yy]our [\w' -]+?|[Ss]?[Hh]e|[Tt]hey|(?!It|Th|Wh|Every|Some|No|Any|Life|\w+ing)[A-Z][a-z]+)"
    rf"(?:'s| (?:is|was|has|always|never|loves|lives|works|{_PAST}))\b.*"
)
_COMPANION = re.compile(
    r"\byour (?:\w+ )??(mum|mom|mother|dad|father|wife|husband|partner|boyfriend|girlfriend|sister|brother|son|"
    r"daughter|baby|kids|children|grand(?:ma|pa|mother|father|son|daughter)|aunt|uncle|boss|therapist|dog|cat)\b",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<=[a-z,] )(?!AI|Heartsay|\w+day\b)[A-Z][a-z]{2,}")
# A clause made only of these words is sympathy or praise, and says nothing that could be checked.
_COMFORT = frozenset(
    words(
        "i am was have had has is were been be did do done doing my me myself he she they he's she's it this that "
        "these a an the and or to of in on at for with about through by as so such very really already always just not "
        "no all every any some much many lot lots enough more too right now here there what how when feel felt feeling "
        "feelings emotions heart mind best good great wonderful amazing strong strength brave kind caring human person "
        "mother father parent mum mom dad friend husband wife son daughter valid natural normal understandable okay "
        "hard tough difficult rough heavy long time day things something anything nothing everything reason going gone "
        "dealing carrying carried trying tried try working worked coping struggling struggled got come far made "
        "progress step first deserve deserved need needed plate shoulders pain hurt anger grief sad angry upset tired "
        "wrong fault alone important special proud lucky loved love loves care cared"
    )
)


def in_first_person(text: str) -> str:
    """A statement about "you" as a sentence about "I"."""
    text = _OBJECT.sub(r"\1 me", _YOU.sub(lambda found: _AS_ME[found[0].lower()], text)).strip(" ,.!")
    return f"{text[:1].upper()}{text[1:]}."


def claims(sentence: str) -> list[str]:
    """What a sentence reports or states about the person, and the people whom it takes for granted."""
    found = [f"I have {'' if who in ('kids', 'children') else 'a '}{who}." for who in _COMPANION.findall(sentence)]
    if reported := _REPORTED.search(sentence):
        return [*found, in_first_person(_CLAUSES.split(reported[1])[0].rstrip("?"))]
    for clause in () if sentence.endswith("?") else _CLAUSES.split(sentence):
        stated = _STATED.search(clause.strip())
        if stated and not _HEDGED.search(clause) and not _COMFORT.issuperset(words(in_first_person(stated[0]))):
            found.append(in_first_person(stated[0]))
    return found


def new_names(sentence: str, evidence: str) -> list[str]:
    """Names of people and places that the person never gave."""
    return [name for name in _NAME.findall(sentence) if name.lower() not in evidence.lower()]

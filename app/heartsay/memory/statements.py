"""Drawing claims from what the user plainly states about their own life, by grammar alone.

A claim keeps the user's own words, so a rule can miss a fact or misfile it, but cannot invent one.
"""

import re
from dataclasses import dataclass

from heartsay.memory import lexical
from heartsay.memory.clauses import MAX_CLAUSE_CHARS, as_sentence, clauses, is_reported, sentences_of, without_lead_in
from heartsay.memory.dates import without_dates
from heartsay.memory.names import names_in
from heartsay.memory.patterns import COMPANIONS, NAME, POINTING_BACK, PREDICATE, RULES, WHOSE, Rule
from heartsay.memory.support import support_wish
from heartsay.memory.topics import FAMILY, PETS, topics
from heartsay.memory.types import Entity, Kind

SELF = "self"

# About this conversation, or pointing at something outside the clause.
_NOT_ALONE = re.compile(
    r"\b(?:you|your|yours|u|it|them|him|these(?! days)|those|this|there|idea)\b"
    r"|\b(?:that|one|her|to|few|started|finished|passed|failed)\W*$"
    r"|^(?:i|we)(?: \w+ly)? \w+ (?:this|that|how|what)\b",
    re.IGNORECASE,
)
# Heartsay offers goals and ways of coping back to the user, so none may be a way of coming to harm.
_HARM = re.compile(
    r"\b(?:kill\w*|suicid\w+|die|dying|dead|death|end(?:ing)? (?:my|things|everything)|own life|my life"
    r"|harm\w*|hurt\w*|cut(?:s|ting)?|burn\w*|bleed\w*|blades?|razors?|overdos\w+|pills?|starv\w+"
    r"|purg\w+|binge\w*|skipping meals|drink(?:s|ing)?|drunk|alcohol|booze|wine|beers?|vodka|whiske?y|gin"
    r"|drugs?|weed|cocaine|high|smok\w+|gambl\w+|hit(?:ting)?|punch\w*|revenge|not eating|throwing up|scratch\w+"
    r"|hang(?:ing)? myself|jump\w*|disappear\w*|pain)\b",
    re.IGNORECASE,
)
_GIVING_UP = re.compile(
    r"\b(?:quit(?:ting)?|stop(?:ping)?|giv(?:e|ing) up|cut(?:ting)? (?:down|back) on) (?:smoking|drinking|gambling)\b",
    re.IGNORECASE,
)
# What is said in despair is met when it is said. It is never a fact, to be brought up on a better day.
_DESPAIR = re.compile(
    r"\b(?:(?:kill|hurt|harm|cut|hang|burn|hate|blame|starv)\w* myself|suicidal|self.harm\w*|overdos\w+|my own life"
    r"|end(?:ing)? (?:it|my life|things)|(?:want|wanted|going|ready|deserve) to (?:die|disappear)|better off"
    r"|(?:be|being) (?:dead|alive)|no (?:point|reason)|(?:hates?|cares about|loves) me"
    r"|(?:i'?m|i am|i feel(?: like)?)(?: \w+){0,3} (?:useless|worthless|stupid|pathetic|loser|failure|burden|idiot"
    r"|disappointment|fraud|ugly|unlovable|mess|hopeless|(?:bad|terrible|horrible|awful) \w+$))\b",
    re.IGNORECASE,
)
_INTRODUCED = re.compile(
    rf"(?P<whose>{WHOSE}(?P<role>{COMPANIONS})),? (?P<name>{NAME}),? (?P<rest>{PREDICATE})", re.IGNORECASE
)
_IN_PASSING = re.compile(rf"\b(?P<whose>{WHOSE}(?P<role>{COMPANIONS})),? (?P<name>{NAME})", re.IGNORECASE)
_UNNAMED = re.compile(rf"\b{WHOSE}(?P<role>{COMPANIONS})\b", re.IGNORECASE)
_DOING = re.compile(
    r"(?:\w+ ){0,3}?(?:i|we)(?:'ve been| have been|'ve| have)? (?!am|was|have|feel|felt|need|want|think|know|\w+n't)",
    re.IGNORECASE,
)
_LINKING = re.compile(r"^that\b|\bafter", re.IGNORECASE)
_COMING_UP = re.compile(
    r"\b(?:tomorrow|next|coming up|due|on \w+day|exams?|test|interview|appointment|surgery|operation)\b", re.IGNORECASE
)
_FILLER = re.compile(r"\b(?:now|really|just|recently|still|also|any ?more|these days|a lot|too|very much|currently)\b")
_SAME_ROLE = {
    "mum": "mother",
    "mom": "mother",
    "dad": "father",
    "counselor": "counsellor",
    "neighbor": "neighbour",
    "puppy": "dog",
    "kitten": "cat",
}


@dataclass(frozen=True)
class Claim:
    """A statement in normal form, not yet checked against what is known."""

    text: str
    kind: Kind
    subject: str
    relation: str
    value: str
    entities: tuple[Entity, ...] = ()
    denied: bool = False
    origin: str = "rules"


def draw_claims(text: str) -> list[Claim]:
    """The claims in a turn. Greetings, questions, suppositions and passing remarks give none."""
    claims = [*filter(None, map(_wish, sentences_of(text)))]
    wished = [claim.text.lower() for claim in claims]
    previous = None
    for clause in clauses(text):
        if not any(clause.lower() in wish for wish in wished):
            claims += _pointing_back(previous, clause) or claims_of(clause)
        previous = clause
    return [claim for claim in claims if is_safe(claim.kind, claim.text)]


def claims_of(clause: str) -> list[Claim]:
    """What one clause claims, including who the people that it names in passing are."""
    # "Yesterday I saw the dentist" is read without its date, and stored with it.
    bare = " ".join(without_dates(clause).split()).strip(" ,")
    alone = not _NOT_ALONE.search(bare) and not is_reported(clause)
    if alone and (named := _INTRODUCED.fullmatch(clause)):
        return _introduction(named)
    claims = [_named_role(found) for found in _IN_PASSING.finditer(clause)]
    for rule in RULES if alone else ():
        if (match := rule.pattern.fullmatch(bare)) and (bare != clause or not rule.needs_date):
            return [*claims, _claim(rule, match, clause)]
    return claims


def is_safe(kind: Kind, text: str) -> bool:
    """Whether Heartsay may keep this as a fact of this kind, and so say it back one day."""
    if kind in (Kind.GOAL, Kind.COPING, Kind.SUPPORT) and _HARM.search(_GIVING_UP.sub("", text)):
        return False
    return not _DESPAIR.search(text.rstrip("."))


def stands_alone(clause: str) -> bool:
    """Whether a clause means the same without the words around it."""
    return not _NOT_ALONE.search(without_dates(clause))


def normal(text: str) -> str:
    """A phrase as a key: the same for "Figs, really" and "a fig". The record keeps it, so it stays simple."""
    kept = (word for word in lexical.words(_FILLER.sub("", text.lower())) if word not in ("a", "an", "the"))
    return " ".join(word.removesuffix("s") for word in kept)


def entities_in(text: str) -> tuple[Entity, ...]:
    """The names, roles and themes of a fact. `learn` matches the first two to people who are already known."""
    names = [Entity("name", name) for name in names_in(text)]
    roles = [Entity("role", _role_name(found["role"])) for found in _UNNAMED.finditer(text)]
    return tuple(dict.fromkeys([*names, *roles, *(Entity("theme", topic) for topic in topics(text))]))


def _wish(sentence: str) -> Claim | None:
    said = without_lead_in(sentence)
    if len(said) > MAX_CLAUSE_CHARS:
        return None
    # A wish with a condition is kept whole: "I like advice, but only when I ask."
    parts = [] if re.search(r"\b(?:when|but)\b", said, re.IGNORECASE) else clauses(said)
    for part in (*parts, said):
        if manner := support_wish(part):
            return Claim(as_sentence(part), Kind.SUPPORT, f"support {manner}", "wants", part)
    return None


def _pointing_back(previous: str | None, clause: str) -> list[Claim]:
    """In "I went for a swim, and it helped", the two clauses make one fact."""
    if not previous or not stands_alone(previous) or not lexical.FIRST_PERSON.search(previous):
        return []
    if stands_alone(clause) and not _LINKING.search(clause) and not _COMING_UP.search(previous):
        return []  # "I had pasta. I'm so anxious." gives no cause
    for rule in POINTING_BACK:
        if rule.kind is Kind.COPING and not _DOING.match(previous):
            continue  # "That helps" is then about what Heartsay said
        if rule.pattern.fullmatch(clause) and not any(each.pattern.fullmatch(previous) for each in POINTING_BACK):
            joined = clause if re.match(r"I\b", clause) else clause[0].lower() + clause[1:]
            text = as_sentence(f"{previous}, and {joined}")
            return [Claim(text, rule.kind, SELF, rule.relation, without_dates(previous), entities_in(text))]
    return []


def _claim(rule: Rule, match: re.Match[str], clause: str) -> Claim:
    found = {name: value for name, value in match.groupdict().items() if value}
    subject, value, text = found.get("subject", SELF), found.get("value", ""), as_sentence(clause)
    if rule.relation == "role":
        return _role(text, subject, value, denied="denied" in found)
    entities = entities_in(text)
    if "name" in found:
        subject, entities = found["name"], (Entity("name", found["name"]), *entities)
    if rule.relation == "home":
        entities = tuple(each._replace(kind="place") if each.name in value else each for each in entities)
    return Claim(text, rule.kind, _role_name(subject), rule.relation, value, entities, "denied" in found)


def _introduction(found: re.Match[str]) -> list[Claim]:
    """Split "My brother Teo is a baker" in two, so that either half can be corrected alone."""
    role, said = _named_role(found), f"{found['name']} {found['rest']}"
    text = as_sentence(said)
    about = Claim(text, Kind.PERSON, role.subject, "about", found["rest"], (role.entities[0], *entities_in(text)))
    return [role, *([claim for claim in claims_of(said) if claim.subject == role.subject] or [about])]


def _named_role(found: re.Match[str]) -> Claim:
    name, whose = found["name"], found["whose"]
    return _role(f"{name} is {whose[0].lower()}{whose[1:]}.", name, found["role"])


def _role(text: str, name: str, role: str, *, denied: bool = False) -> Claim:
    role = _role_name(role)
    entity = Entity("pet" if re.fullmatch(PETS, role) else "person", name[0].upper() + name[1:])
    # A cousin is not also a brother, but a friend may well be a flatmate.
    relation = "kin" if re.fullmatch(FAMILY, role) else "role"
    themes = (Entity("theme", topic) for topic in topics(text))
    return Claim(text, Kind.PERSON, name.casefold(), relation, role, (entity, *themes), denied)


def _role_name(role: str) -> str:
    return _SAME_ROLE.get(role.casefold(), role.casefold())

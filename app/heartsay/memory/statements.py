"""From a statement to a claim: its subject, its kind, its date, and the people and places in it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import NamedTuple

from heartsay.memory import lexical
from heartsay.memory.dates import find_span, with_day_numbers, with_fixed_date
from heartsay.memory.names import NAME, ROLE, WHOSE, Introduction, introductions, names_in, roles_in
from heartsay.memory.roles import FAMILY, PETS
from heartsay.memory.types import Entity, Kind, Link, Span

SELF = "self"
# The relations of a fact that says who someone is to the user. A cousin is not also a brother, as a friend may be.
KIN, ROLE_OF = INTRODUCING = ("kin", "role")
# These say how things are in general, whatever day they name.
_UNDATED = (Kind.PREFERENCE, Kind.SUPPORT, Kind.COPING, Kind.UNHELPFUL)
# These are the user's own, whoever else they are about.
_ALWAYS_OWN = (Kind.STRESSOR, Kind.SUPPORT, Kind.COPING, Kind.UNHELPFUL)

_OWN_SLOTS = ("name", "age", "home")
_APPOSITION = re.compile(rf"(?P<whose>{WHOSE}(?:{ROLE})),? (?P<name>{NAME}),? (?P<rest>(?-i:(?!and )[a-z].+))", re.I)
_LEADING = re.compile(rf"{WHOSE}(?:{ROLE})\b(?! and I\b)|(?P<name>{NAME})(?! and I\b)", re.IGNORECASE)
_PRONOUN = re.compile(
    r"(?:he|she|his|her|they|their|that|it(?! (?:is |was )?\w+ (?:me )?(?:to|for me|when) ))\b", re.IGNORECASE
)
_ONLY_INTRODUCES = frozenset({"my", "our", "is", "a", "an", "called", "named", "name", "i", "we", "have"})


@dataclass(frozen=True)
class Claim:
    """A statement that is ready to store. The last three fields say how it stands to the facts on record."""

    text: str
    kind: Kind
    subject: str
    relation: str
    value: str
    evidence: tuple[str, ...] = ()
    entities: tuple[Entity, ...] = ()
    happens: Span | None = None
    repeats: str | None = None
    """The id of a fact that says the same."""
    links: tuple[Link, ...] = ()
    draws_on: tuple[str, ...] = ()
    """The ids of the facts from which it took a word, such as the name for a "him"."""


class Said(NamedTuple):
    """The circumstances of a statement."""

    evidence: tuple[str, ...]
    time: datetime
    zone: tzinfo
    names: Collection[str] = ()
    """The names around it. A first word has a capital anyway, so "Maya" cannot otherwise be told from "Work"."""


def has_subject(statement: str) -> bool:
    """False if it begins with a pronoun for something that it does not name."""
    return not _PRONOUN.match(statement)


def split_apposition(statement: str) -> list[str]:
    """Make two of "My brother Teo is a baker.", so that either can be corrected alone."""
    if not (found := _APPOSITION.fullmatch(statement)):
        return [statement]
    return [f"{found['name']} is {found['whose'].lower()}.", f"{found['name']} {found['rest']}"]


def claim_of(statement: str, kind: Kind, relation: str, said: Said) -> Claim:
    """The claim that a statement makes. One that begins with someone else is about them."""
    subject, other = SELF, _LEADING.match(statement)
    named = other["name"] if other and other["name"] and (kind is Kind.PERSON or other["name"] in said.names) else None
    entities = entities_in(statement, named)
    if who := _only_introduces(statement):
        relation = KIN if re.fullmatch(FAMILY, who.role) else ROLE_OF
        return Claim(statement, Kind.PERSON, who.name.casefold(), relation, who.role, said.evidence, entities)
    if kind not in _ALWAYS_OWN and other and (named or not other["name"]):
        subject = named.casefold() if named else roles_in(other[0])[0]
        kind = kind if kind is Kind.EVENT else Kind.PERSON
    if subject == SELF and relation in _OWN_SLOTS and not lexical.FIRST_PERSON.match(statement):
        relation = "about"  # "The baby is one." is not their age
    dated = with_day_numbers(statement)
    happens = None if kind in _UNDATED else find_span(dated, said.time, said.zone)
    text = with_fixed_date(dated, said.time, said.zone) if happens else statement
    return Claim(text, kind, subject, relation, normal(text), said.evidence, entities, happens)


def normal(text: str) -> str:
    """A phrase as a key: the same for "Figs" and "a fig". The record keeps it, so it stays simple."""
    return " ".join(word.removesuffix("s") for word in lexical.words(text) if word not in ("a", "an", "the"))


def entities_in(text: str, first_name: str | None = None) -> tuple[Entity, ...]:
    """The people, other names and roles of a fact. `first_name` is its first word, if that is a name."""
    people = {who.name: "pet" if re.fullmatch(PETS, who.role) else "person" for who in introductions(text)}
    names = filter(None, [first_name, *people, *names_in(text)])
    found = [
        *(Entity(people.get(name, "name"), name) for name in names),
        *(Entity("role", role) for role in (*roles_in(text), *(who.role for who in introductions(text)))),
    ]
    return tuple(dict.fromkeys(found))


def _only_introduces(statement: str) -> Introduction | None:
    if len(found := introductions(statement)) != 1:
        return None
    rest = re.sub(rf"{re.escape(found[0].name)}|(?i:\b(?:{WHOSE})?(?:{ROLE})(?:'s)?\b)", " ", statement)
    return found[0] if _ONLY_INTRODUCES.issuperset(lexical.words(rest)) else None

"""What counts as a mention of a topic that the user wants forgotten."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from itertools import chain

from heartsay.memory import lexical
from heartsay.memory.lexicon import COMMON, FRAME
from heartsay.memory.names import ALSO_WORDS, WORD, Introduction, folded, introductions, names_in, nearest, sound
from heartsay.memory.statements import INTRODUCING
from heartsay.memory.types import Fact

# A person has many of these, so "my friend" does not stand for the one friend whose name is known.
SHARED_ROLES = frozenset({"friend", "colleague", "coworker", "neighbour", "neighbor", "cousin", "aunt", "uncle"})
_POSSESSIVE = "'s"
_PADDING = re.compile(
    r"\b(?:my|our|the|an?|that|this|i|i'm|i've|am|is|was|have|has|had|being|having|thing|things|stuff|whole|situation"
    r"|business|issues?|problems?|story|called|named|dr|mrs?|ms|about|with|of|to|at|in|on|for|what|happened)\b",
    re.IGNORECASE,
)
_WORK = "job|work|career|where work"
_RELATIONS = {
    "name": "name",
    "age": "age|how old",
    "home": "address|home|where live",
    "work": _WORK,
    "employer": _WORK,
}
_NOT_A_NAME_HERE = re.compile(r" (?:i|you|we|it|he|she|they|the|my|that)\b", re.IGNORECASE)


@dataclass
class Marks:
    """A text mentions the topic if it has one of the names, every keyword of one set, or a phrase."""

    names: set[str] = field(default_factory=set)
    keywords: list[frozenset[int]] = field(default_factory=list)
    phrases: set[str] = field(default_factory=set)

    def found_in(self, text: str) -> bool:
        """Whether the text mentions the topic."""
        text = lexical.plain(text)
        if self.names and any(self._is_name(word, text) for word in WORD.finditer(text)):
            return True
        if self.keywords and any(needed <= _keywords(text) for needed in self.keywords):
            return True
        if self.phrases:
            spaced = f" {' '.join(word.removesuffix(_POSSESSIVE) for word in lexical.words(text))} "
            return any(f" {phrase} " in spaced for phrase in self.phrases)
        return False

    def _is_name(self, word: re.Match[str], text: str) -> bool:
        if folded(word[0]) not in self.names:
            return False
        if not ALSO_WORDS.fullmatch(word[0].lower()) or text.islower():
            return True
        # "Will is my son", but neither "I will go" nor "Will you help?".
        return word[0][0].isupper() and not (word.start() == 0 and _NOT_A_NAME_HERE.match(text, word.end()))


class _Vocabulary:
    """The words in a user's memory, against which those of a request are matched."""

    def __init__(self, texts: Sequence[str], facts: Sequence[Fact]) -> None:
        texts = [lexical.plain(text) for text in texts]
        named = [each.name for fact in facts for each in fact.entities if each.is_name]
        self._names = {word for name in chain(named, *map(names_in, texts)) for word in WORD.findall(name)}
        written = {word for text in texts for word in WORD.findall(text)}
        # A name that only ever opened a sentence looks like any other first word.
        self._openers = {word for word in written if word[0].isupper() and word.lower() not in written}
        self._written = written
        self._keywords = _keywords(" ".join(written))

    def spellings(self, word: str, *, as_name: bool, alone: bool) -> list[str]:
        """The names in memory that a word of a request stands for, its own spelling first."""
        unheard = not self._keywords & _keywords(word)
        pool = (
            self._written if as_name and unheard else self._names | self._openers if as_name or unheard else self._names
        )
        if same := [each for each in sorted(pool) if sound(each) == sound(word) and _keywords(f"{each} {word}")]:
            return sorted(same, key=lambda each: folded(each) != folded(word))
        if as_name and word in self._written:  # "Will" is no keyword
            return [word]
        close = nearest(word, self._names, self._openers) if unheard and (alone or as_name) else None
        return [close] if close else []


def topic_parts(topic: str) -> list[str]:
    """The two topics of "Ana and the bees"."""
    return re.split(r",? (?:and|or) ", lexical.plain(topic))


def telling_words(topic: str) -> list[str]:
    """A topic's words, less those that any request might hold."""
    return [word.removesuffix(_POSSESSIVE) for word in re.findall(r"\w[\w']*", _PADDING.sub(" ", topic))]


def marks_for(topic: str, texts: Sequence[str], facts: Sequence[Fact]) -> tuple[str, Marks]:
    """The topic as memory spells it, and how to tell its mentions among these texts and facts."""
    marks, vocabulary = Marks(), _Vocabulary(texts, facts)
    people = _people(texts, facts)
    parts = [_mark(part, marks, vocabulary, texts, facts, people) for part in topic_parts(topic)]
    _add_aliases(marks, people, facts)
    return " and ".join(parts), marks


def _people(texts: Sequence[str], facts: Sequence[Fact]) -> set[Introduction]:
    """Each name with its role. The turns are read too, as their facts may not have been drawn yet."""
    told = {who for text in texts for who in introductions(text)}
    known = (fact for fact in facts if fact.relation in INTRODUCING and not introductions(fact.text))
    told.update(who for fact in facts for who in introductions(fact.text))
    told.update(Introduction(fact.subject.rpartition(": ")[2], fact.value) for fact in known)
    return {Introduction(folded(name.split()[0]), role) for name, role in told if name.strip()}


def _mark(
    part: str,
    marks: Marks,
    vocabulary: _Vocabulary,
    texts: Sequence[str],
    facts: Sequence[Fact],
    people: Set[Introduction],
) -> str:
    """Add the marks of one topic, and give it as memory spells it."""
    part = part.removesuffix("'s name")
    if not (words := telling_words(part)):
        return part
    _add_values(" ".join(words).lower(), marks, facts)
    names: dict[str, list[str]] = {}
    for word in words:
        if same := vocabulary.spellings(word, as_name=word[0].isupper(), alone=len(words) == 1):
            names[word] = [each for each in same if not _two_people(same[0], each, people)]
            part = re.sub(rf"\b{re.escape(word)}\b", same[0], part)
    spelled = " ".join(names.get(word, [word])[0] for word in words)
    roles = _keywords(" ".join(role for _, role in people))
    # "Wren" and "my counsellor Wren" mean all about her; "Wren's divorce" means only that.
    owned = f"{_POSSESSIVE} " in part
    if names and not owned and _keywords(" ".join(word for word in words if word not in names)) <= roles:
        _add_name(list(names.items()), marks, people)
    # "Doing time" is not named by every sentence with "time". Such a topic is left to the judge.
    elif (whole := _keywords(spelled)) - FRAME - COMMON and any(whole <= _keywords(text) for text in texts):
        marks.keywords.append(whole)
        if len(words) > 1 and not owned and f"{words[-2]} {words[-1]}" in part and not part.lower().startswith("i "):
            marks.phrases.add(f"the {words[-1].lower()}")  # a "job interview" is later "the interview"
    elif names and not owned:
        _add_name(list(names.items()), marks, people)
    return part


def _add_name(words: Sequence[tuple[str, list[str]]], marks: Marks, people: Set[Introduction]) -> None:
    """Wren Okafor is also plain Wren, but New York is not "new"."""
    heard, spellings = words[0]
    if len(words) == 1 or folded(spellings[0]) in dict(people):
        marks.names.update(map(folded, (heard, *spellings)))
    if len(words) > 1:
        marks.phrases.add(" ".join(same[0].lower() for _, same in words))


def _add_values(phrase: str, marks: Marks, facts: Sequence[Fact]) -> None:
    """A topic such as "where I live" stands for the place that a fact gives."""
    for fact in facts:
        if fact.subject == "self" and re.fullmatch(_RELATIONS.get(fact.relation, ""), phrase):
            marks.keywords += filter(None, [_keywords(" ".join(names_in(fact.text)) or fact.value)])


def _add_aliases(marks: Marks, people: Set[Introduction], facts: Sequence[Fact]) -> None:
    """Wren is also "my counsellor", and "my counsellor" is also Wren."""
    closed = [fact for fact in facts if fact.valid_to and fact.relation in INTRODUCING]
    former = _people([], closed) - _people([], [fact for fact in facts if not fact.valid_to])
    for name, role in sorted(people):
        holders = {each.name for each in people if each.role == role}
        if name in marks.names and len(holders) == 1 and role not in SHARED_ROLES and (name, role) not in former:
            marks.phrases.update(f"{whose} {role}" for whose in ("my", "your"))
        elif _keywords(role) in marks.keywords:
            marks.names.add(name)


def _two_people(name: str, other: str, people: Set[Introduction]) -> bool:
    """Sara the sister and Sarah the boss sound alike, and are not one person spelled twice."""
    roles = [{role for known, role in people if known == folded(each)} for each in (name, other)]
    return all(roles) and roles[0].isdisjoint(roles[1])


def _keywords(text: str) -> frozenset[int]:
    return frozenset(lexical.keywords(text))

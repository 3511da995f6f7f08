"""Reading a query: what it asks for, about whom, and about when."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, tzinfo

from heartsay.memory import lexical
from heartsay.memory.dates import find_span, without_dates
from heartsay.memory.lexicon import COMMON, COMPANIONS, states_something, subject_terms
from heartsay.memory.someone import person_asked_about
from heartsay.memory.types import Span

# More than the encoder reads.
MAX_QUERY_CHARS = 2_000
# With up to this many telling words, a question may not say what it is about.
LEANING_TERMS = 1

_FEELINGS = re.compile(
    r"\b(?:why (?:do|am|can't|does|is) (?:i|it|this|everything)|what (?:should|can|do) i do(?! for (?:a living|work))"
    r"|what's wrong with me|am i (?:wrong|being|overreacting|a bad))\b"
)
_EARLIER = re.compile(
    r"\b(?:before(?= that| this| then| i | we |\W*$| \w+\?)|(?:used|did \w+ use) to|previous(?:ly)?|former(?:ly)?"
    r"|earlier|back then|originally|(?:my|our) (?:old|last))\b"
)
# These ask for an opinion or a plan, which no memory holds.
_ADVICE = re.compile(
    r"\b(?:should (?:i|we)|how (?:can|could|do) (?:i|we) (?!earn|spend|like|know)|help me|(?:is|was) it \w+ of me)"
)
# Questions in form only: "Am I a fool?", "Why won't he call me?", "What's the point?".
_CRY = re.compile(
    r"^(?!wh|how)(?=.*\b(?:i|me|my)\b)(?!.*\byou (?:remember|recall|know)\b)"
    r"|\b(?:why|how (?:could|am)|what if)\b.*\b(?:i|me|my)\b"
    r"|\b(?:the point|supposed to|even|ever|always|any ?more)\b",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(r"\b(?:he|she|it|they|him|her|his|its|them|their|that|there\W*$)\b", re.IGNORECASE)
_WHO_IS = re.compile(r"\bwho(?:'s| is| was) \w+(?: again)?\W*$", re.IGNORECASE)
_ASKER = re.compile(r"\b(?:tell|remind|give|show) me\b", re.IGNORECASE)
_ABOUT_ME = re.compile(r"\b(?:(?:know|remember|tell me|told you) (?:about )?(?:me|myself)|who am i|who i am)\W*$")
_LAST_TIME = re.compile(r"\bwhat\b.*\b(?:talk|talk(?:ed|ing)|tell|told|say|said)\b.*\b(?:last time|earlier)\b")
_WHEN = re.compile(r"\b(?:when (?:did|was|is|will|were|does|do|am)|how long|(?:what|which) (?:year|month|day|date))\b")


@dataclass(frozen=True)
class Query:
    """A query taken apart.

    `gist` is what to embed: a question about the user's life goes without the talk that led up to it.
    `topic` is that without the dates, which are matched apart. `recalls` says that only a memory can answer.
    `person` is the one asked about by name, unless they are among the `speakers`.
    """

    text: str
    gist: str
    topic: str
    speakers: tuple[str, ...]
    person: str | None
    during: Span | None
    asks: bool
    recalls: bool
    asks_when: bool
    wants_history: bool
    about_me: bool
    about_last_time: bool


def is_factual(text: str) -> bool:
    """Whether a text asks for information, as opposed to voicing a feeling or seeking comfort."""
    parts = lexical.sentences(text[-MAX_QUERY_CHARS:])
    return bool(parts) and lexical.is_question(parts[-1]) and not _FEELINGS.search(lexical.plain(text).lower())


def only_asks_a_fact(text: str) -> bool:
    """Whether a text is nothing but a request for information, however sad its subject."""
    text = lexical.plain(text[-MAX_QUERY_CHARS:])
    return is_factual(text) and not (lexical.statements(text) or _ADVICE.search(text.lower()) or _CRY.search(text))


def names_its_matter(text: str) -> bool:
    """False for words such as "Where does she live?" and "What helped?", which lean on what was said before."""
    text = text[:MAX_QUERY_CHARS]
    if states_something(text) or lexical.names(text) or subject_terms(text) & COMPANIONS:
        return True
    return len(subject_terms(text) - COMMON) > LEANING_TERMS


def leans(text: str) -> bool:
    """Whether it is a question whose pronoun can only stand for something in an earlier turn."""
    return bool(_POINTS_BACK.search(lexical.questions(text[:MAX_QUERY_CHARS]))) and not names_its_matter(text)


def read_query(text: str, speakers: Iterable[str], now: datetime, zone: tzinfo, *, for_advice: bool = False) -> Query:
    """Take a query apart. A speaker's name selects their turns, and is no keyword: they rarely say it.

    One that is `for_advice` has no memory for its answer, though it may have the form of such a question.
    """
    text = lexical.plain(text[:MAX_QUERY_CHARS])
    asks, question = is_factual(text), lexical.questions(text)
    gist, named = _without_speakers(text, speakers)
    own = lexical.FIRST_PERSON.search(_ASKER.sub("", question)) or _POINTS_BACK.search(question)
    person = person_asked_about(text)
    recalls = asks and bool(named or own or person or _WHO_IS.search(question)) and not _ADVICE.search(question.lower())
    recalls &= bool(named) or not for_advice
    if recalls and not _POINTS_BACK.search(question):
        gist = lexical.questions(gist) or gist
    during = find_span(text, now, zone)
    lowered = text.lower()
    return Query(
        text=text,
        gist=gist,
        topic=" ".join(without_dates(gist).split()),
        speakers=named,
        person=person if person and person in gist else None,
        during=during,
        asks=asks,
        recalls=recalls,
        asks_when=bool(_WHEN.search(lowered)),
        wants_history=bool(_EARLIER.search(gist.lower())),
        about_me=bool(_ABOUT_ME.search(lowered)),
        about_last_time=bool(_LAST_TIME.search(lowered)),
    )


def _without_speakers(text: str, speakers: Iterable[str]) -> tuple[str, tuple[str, ...]]:
    named = []
    for speaker in speakers:
        names = "|".join(re.escape(name) for name in (speaker, speaker.split()[0]))
        text, count = re.subn(rf"(?<!\w)(?:{names})(?:'s)?(?!\w)", " ", text, flags=re.IGNORECASE)
        if count:
            named.append(speaker)
    return " ".join(text.split()), tuple(named)

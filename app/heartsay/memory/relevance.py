"""Whether a memory bears on a query at all. A rank cannot say: something always comes first.

A question needs a memory that covers what it asks. A remark needs none, and a wrong one derails the reply,
so it takes a shared person or a shared particular matter.
"""

import re
from collections.abc import Iterable, Mapping, Set
from functools import lru_cache

from jellyfish import metaphone

from heartsay.memory import lexical
from heartsay.memory.kinship import Kinship
from heartsay.memory.lexicon import COMMON, COMPANIONS, FRAME, RELATED
from heartsay.memory.query import Query
from heartsay.memory.topics import FAMILY, OTHERS, topic_words
from heartsay.memory.types import Kind

# Cosines of all-MiniLM-L6-v2. The less of a question the words cover, the closer the meaning must be.
ALL_COVERED = 0.12
COVERED_BY_SOUND = 0.18
HALF_COVERED = 0.44
UNCOVERED = 0.48
# At most this many words of a question are covered by a theme or by their sound.
MOST_GUESSED = 2
# Naming the same person alone brings two texts this much closer: by a role, and by a name.
SAME_PERSON = 0.08
SAME_NAME = 0.22
# "What's my name?" has no keyword to cover.
WORDLESS = 0.42
# For a remark: with a person in common, with a matter in common, and with neither.
PERSON_SHARED = 0.2
MATTER_SHARED = 0.38
NOTHING_SHARED = 0.65
# Below this cosine between the texts, words of like meaning are chance.
AKIN_FLOOR = 0.27
# A remark touches a memory if their cosine, plus half that of their two nearest words, reaches this.
# What happened once needs more than what holds, as there is so much of it to match by chance, and less if it hurt.
AKIN_LASTING = 0.57
AKIN_PAINFUL = 0.68
AKIN_PASSING = 0.9
# A word of a question is covered by one this near ("accident", "crash"), in a memory that is this near.
AKIN_WORD = 0.6
AKIN_ANSWER = 0.38
# "Which addiction" names the sort of thing that the answer is, and a sort is further from its members.
AKIN_SORT = 0.42

# A detailed question is rarely covered by one turn, so its evidence is weighed: the semantic score, plus this
# much for the share of its words in the turns around, and as much again for the right speaker.
SUPPORT = 0.2
ENOUGH_EVIDENCE = 0.835
# A question is detailed from this many keywords, or if it names a speaker.
DETAILED = 4

_FAVOURITE = frozenset(lexical.query_terms("favorite"))
_AGE = frozenset(lexical.query_terms("old age"))
_AN_AGE = re.compile(r"\d|\b(?:years?|months?|aged?|born|turn\w*|\w+teen|\w+ty|(?:is|am|'m) \w+\W*$)\b", re.IGNORECASE)
_SOMEONE_ELSE = re.compile(rf"(?:[Mm]y|[Oo]ur) (?:\w+ )?({FAMILY}|{OTHERS})\b(?!.*\b(?:I|me|we|us)\b)")
_ANYONE = re.compile(r"\b(?:who|whom|whose|anyone|family|people|relatives?)\b", re.IGNORECASE)
_SORT = re.compile(
    r"\b(?:what|which) (?:(?:kind|sort|type) of )?(\w+(?: \w+)??) (?:do|does|did|am|is|are|was|were|have|has|can|must)",
    re.I,
)
_TO_HEARTSAY = re.compile(r"\byours?\b|\b(?:do|are|have) you (?!remember|recall|know)", re.IGNORECASE)


def subject_terms(text: str) -> set[int]:
    """The keywords that say what a text is about."""
    return lexical.keywords(text).keys() - FRAME


def states_something(text: str) -> bool:
    """Whether a turn holds more than questions and pleasantries."""
    return bool(subject_terms(lexical.statements(text)))


class Judge:
    """Judges memories against one query. `aliases` gives each keyword of a person their others: sister, Ana."""

    def __init__(self, query: Query, aliases: Mapping[int, Set[int]], kinship: Kinship | None = None) -> None:
        self._query, self._aliases, self._kinship = query, aliases, kinship
        self._words = lexical.keywords(query.topic)
        self._asked = self._words.keys() - (FRAME - _FAVOURITE)
        self._names = (lexical.names(query.topic) - COMMON - FRAME) | (aliases.keys() - COMPANIONS)
        self._whom = self._asked & (COMPANIONS | aliases.keys())
        self._to_heartsay = query.asks and not query.recalls and bool(_TO_HEARTSAY.search(query.text))
        bare = len(lexical.words(query.text)) <= len(self._asked) + 1 and bool(self._asked - COMMON)
        self._looks_up = (query.asks or bare) and not self._to_heartsay
        self.weighs = query.recalls and bool(self._asked) and (bool(query.speakers) or len(self._asked) >= DETAILED)
        """Whether `outweighs` applies."""

    def bears(
        self,
        text: str,
        cosine: float,
        *,
        on_the_date: bool = False,
        kind: Kind = Kind.TURN,
        closely: bool = False,
        hurt: bool = False,
    ) -> bool:
        """Whether a memory's text is evidence for the query.

        `kind` is that of the fact that it is or gave. `closely` compares word with word too, which takes longer.
        `hurt`: it was told in pain.
        """
        stated = lexical.statements(text)
        said = lexical.keywords(stated)
        if not said.keys() - FRAME:
            return False
        if not self._asked:  # "What's my name?", "What did I do yesterday?", "Hello."
            return self._query.asks and not self._to_heartsay and (on_the_date or cosine >= WORDLESS)
        if self._query.recalls:
            of_a_person = kind is Kind.PERSON
            return self._names_the_person(said) and self._answers(stated, said, cosine, of_a_person, closely)
        # "When is choir practice?" and a search for "bees" are no remarks, though they do not say "my".
        if self._looks_up and self._asked <= said.keys():
            return True
        if self._to_heartsay and not lexical.FIRST_PERSON.search(self._query.text):
            return False
        if self._touches(stated, said.keys(), cosine):
            return True
        if not closely or cosine < AKIN_FLOOR:
            return False
        nearest = max(self._akin(self._asked - COMMON - COMPANIONS, said).values(), default=0.0)
        lasting = kind not in (Kind.TURN, Kind.EVENT) or not lexical.tells_a_story(stated)
        needed = AKIN_LASTING if lasting else AKIN_PAINFUL if hurt else AKIN_PASSING
        return bool(nearest) and cosine + nearest / 2 >= needed

    def needs_surroundings(self, evidence: float) -> bool:
        """Whether the turns around a memory can change what `outweighs` says. They take time to read."""
        settled = evidence + SUPPORT < ENOUGH_EVIDENCE or (evidence >= ENOUGH_EVIDENCE and bool(self._query.speakers))
        return self.weighs and not settled

    def outweighs(self, text: str, around: Iterable[str], evidence: float) -> bool:
        """Whether a memory answers a detailed question, given the `evidence` of its score and its speaker."""
        if not self.needs_surroundings(evidence):
            return evidence >= ENOUGH_EVIDENCE and states_something(text)
        if not states_something(text):
            return False
        near = lexical.keywords(" ".join([text, topic_words(text), *around]))
        if not self._query.speakers and not (
            self._names_the_person(near) and all(self._holds(term, near.keys()) for term in self._whom)
        ):
            return False
        weights = {term: 0.5 if term in COMMON else 1.0 for term in self._asked}
        covered = sum(weight for term, weight in weights.items() if self._holds(term, near.keys()))
        return evidence + SUPPORT * covered / sum(weights.values()) >= ENOUGH_EVIDENCE

    def answered_by(self, question: str, answer: str, cosine: float) -> bool:
        """Whether a short answer is evidence, as the query asks again what it was the answer to."""
        asked = self._asked
        return (
            bool(asked)
            and asked <= lexical.keywords(question).keys()
            and cosine >= WORDLESS
            and states_something(answer)
        )

    def _holds(self, term: int, held: Set[int]) -> bool:
        return term in held or not (
            held.isdisjoint(RELATED.get(term, ())) and held.isdisjoint(self._aliases.get(term, ()))
        )

    def _akin(self, terms: Set[int], said: Mapping[int, str]) -> dict[str, float]:
        """For these keywords of the query, the cosine of the nearest word that says what the memory is about."""
        particular = [word for term, word in said.items() if term not in FRAME and term not in COMMON]
        return self._kinship.nearest([self._words[term] for term in terms], particular) if self._kinship else {}

    def _names_the_person(self, said: Mapping[int, str]) -> bool:
        return all(
            self._holds(term, said.keys()) or any(sound_alike(name, word) for word in said.values())
            for term, name in lexical.keywords(self._query.person or "").items()
        )

    def _answers(self, stated: str, said: Mapping[int, str], cosine: float, of_a_person: bool, closely: bool) -> bool:
        if self._whom:
            if not any(self._holds(term, said.keys()) for term in self._whom):
                return False
        elif cosine < ALL_COVERED or self._about_another(stated, of_a_person):
            return False
        named = self._asked & (
            lexical.names(self._query.topic) & self._whom | lexical.keywords(self._query.person or "").keys()
        )
        beyond_person = cosine - (SAME_NAME if named & said.keys() else SAME_PERSON * bool(self._whom))
        aspects = self._asked - self._whom - named
        if aspects and aspects <= _AGE and not _AN_AGE.search(stated):  # an old friend is no age
            return False
        missing = {term for term in aspects if not self._holds(term, said.keys())}
        if not missing or beyond_person >= UNCOVERED:
            return True
        spare = len(aspects) // 2 if beyond_person >= HALF_COVERED else 0
        if len(missing) - spare > MOST_GUESSED:
            return False
        themes = lexical.keywords(topic_words(stated)).keys()
        missing = {term for term in missing if not self._holds(term, themes)}
        if len(missing) > spare and cosine >= COVERED_BY_SOUND:
            missing = {term for term in missing if not any(sound_alike(self._words[term], w) for w in said.values())}
        if len(missing) > spare and closely and beyond_person >= AKIN_ANSWER:
            # A word that the question holds too is spoken for: "code" does not also stand for "alarm".
            akin = self._akin(missing - self._names, {term: said[term] for term in said.keys() - self._asked})
            sort = lexical.keywords(found[1] if (found := _SORT.search(self._query.topic)) else "").keys()
            if any(akin.get(self._words[term], 0.0) >= AKIN_SORT for term in missing & sort):
                return len(missing - sort) <= 1
            missing = {term for term in missing if akin.get(self._words[term], 0.0) < AKIN_WORD}
        return len(missing) <= spare

    def _about_another(self, stated: str, of_a_person: bool) -> bool:
        """Where a friend works does not say where the user does."""
        if self._names or _ANYONE.search(self._query.topic):
            return False
        if not (other := _SOMEONE_ELSE.match(stated)):
            return of_a_person and not lexical.FIRST_PERSON.search(stated)
        role = lexical.keywords(other[1]).keys()
        return not any(self._holds(term, role) or sound_alike(self._words[term], other[1]) for term in self._asked)

    def _touches(self, stated: str, said: Set[int], cosine: float) -> bool:
        shared = {term for term in self._asked - COMMON - FRAME if self._holds(term, said - COMMON)}
        if shared & (self._whom | self._names | lexical.names(stated)):
            return cosine >= PERSON_SHARED
        return cosine >= (MATTER_SHARED if shared else NOTHING_SHARED)


def sound_alike(heard: str, said: str) -> bool:
    """Whether speech recognition might write one word for the other: the consonants are the same."""
    sounds = _consonants(heard)
    # One or two consonants fit too many words, unless the spelling begins alike as well.
    return sounds == _consonants(said) and (len(sounds) > 2 or heard[: 3 - len(sounds)] == said[: 3 - len(sounds)])


@lru_cache(lexical.CACHED_WORDS)
def _consonants(word: str) -> str:
    return re.sub("[AEIOUHWY]", "", metaphone(word))

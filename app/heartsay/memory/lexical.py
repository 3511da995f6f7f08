"""Reading English text: its sentences, its questions and its keywords."""

import re
from collections.abc import Mapping
from functools import lru_cache

from qdrant_edge import Bm25, Bm25Config

from heartsay.text import split_sentences

Terms = Mapping[int, float]
"""Hashed, stemmed keywords with their BM25 weights, before inverse document frequency."""

# A spoken turn has about this many keywords. Length counts for little, as a longer turn says more.
_BM25 = Bm25(Bm25Config(ascii_folding=True, avg_len=16, b=0.4))

# About a person's everyday vocabulary.
CACHED_WORDS = 8192

# A stemmer cannot get from "bought" to "buy", and a question asks with the one about the other.
_IRREGULAR = dict(
    pair.split(":")
    for pair in re.findall(
        r"\S+",
        """ate:eat eaten:eat became:become began:begin begun:begin bought:buy broke:break broken:break
    brought:bring built:build came:come caught:catch children:child chose:choose chosen:choose drank:drink
    drew:draw drawn:draw drove:drive driven:drive fell:fall felt:feel flew:fly flown:fly fought:fight
    found:find gave:give given:give gone:go went:go got:get gotten:get grew:grow grown:grow heard:hear
    held:hold kept:keep knew:know known:know learnt:learn left:leave lost:lose made:make met:meet paid:pay
    ran:run rode:ride said:say sang:sing sung:sing saw:see seen:see sent:send slept:sleep sold:sell
    spent:spend spoke:speak swam:swim taught:teach thought:think threw:throw told:tell took:take taken:take
    woke:wake wore:wear wrote:write written:write
    mom:mother mum:mother dad:father kid:child kids:child grandma:grandmother gran:grandmother
    granny:grandmother grandpa:grandfather grandad:grandfather favourite:favorite fave:favorite fav:favorite
    colour:color neighbour:neighbor counsellor:counselor allergic:allergy
    puppy:dog kitten:cat occupation:job profession:job lovely:nice finally:eventually""",
    )
)
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)?")
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-ZÀ-Þ][^\W\d_A-Z]+")
_AUXILIARY = r"(?:do|does|did|am|is|are|was|were|can|could|will|would|should|shall|may|have|has)(?:n't)?"
_LEAD_IN = r"^(?:(?:and|but|so|well|oh|hey|hi|ok|okay|um|uh|now|please|sorry),? ){0,3}"
# Typed and transcribed questions often lack their mark.
_UNMARKED_QUESTION = re.compile(
    rf"{_LEAD_IN}(?:(?:what|who|where|when|why|how)(?:'?s|'d| {_AUXILIARY})\b|which \w+ {_AUXILIARY}\b"
    rf"|(?:what|how) \w+ {_AUXILIARY} (?:i|you|we|my)\b|{_AUXILIARY} (?:i|you|we|my|he|she|they)\b)",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    rf"{_LEAD_IN}(?:(?:tell|remind) me (?!to\b|that\b)|(?:list|name|describe|summari[sz]e) (?:my|the|all)\b"
    r"|i (?:forget|forgot|wonder|can't remember|don't remember) (?:what|who|where|when|which)\b)",
    re.IGNORECASE,
)
# "I'm allergic to sesame, so what can I eat?" states something before it asks.
_QUESTION_TAIL = re.compile(
    rf"(?:[,;]| [-–—]) (?=(?:(?:and|but|so) )?(?:(?:what|who|where|when|why|how|which)"
    rf"(?:'s| (?:\w+ )?{_AUXILIARY})"
    rf"|{_AUXILIARY} (?:i|you|we|it|that|there)|any \w+|you know|right|remember)\b)",
    re.IGNORECASE,
)
_OWN_STATEMENT = re.compile(rf"{_LEAD_IN}(?:i|my|we|our)\b", re.IGNORECASE)
_PLEASE_REMEMBER = re.compile(
    r"^(?:can|could|will|would) you (?:please )?(?:remember|note) that (.+)\?$", re.IGNORECASE
)
FIRST_PERSON = re.compile(r"\b(?:i|my|me|mine|we|our|us|myself)\b", re.IGNORECASE)


def plain(text: str) -> str:
    """The text with straight apostrophes, as the patterns here expect. Its length is unchanged."""
    return text.replace("’", "'")


def words(text: str) -> list[str]:
    """The words of a text, in lower case."""
    return _WORD.findall(plain(text).lower())


def spaced(text: str) -> str:
    """The words of a text between spaces, so that one text is in another only word for word."""
    return f" {' '.join(words(text))} "


def sentences(text: str) -> list[str]:
    """Split at sentence ends, at line breaks, and between a statement and a question that hangs on it."""
    found = []
    for part in split_sentences(text):
        part = _PLEASE_REMEMBER.sub(r"\1.", part)
        if part.endswith("?") and _OWN_STATEMENT.match(part) and (tail := _QUESTION_TAIL.search(plain(part))):
            found += [f"{part[: tail.start()]}.", part[tail.end() :]]
        else:
            found.append(part)
    return found


def is_question(sentence: str) -> bool:
    """Whether a sentence asks for something, and so asserts nothing."""
    sentence = plain(sentence)
    if sentence.rstrip("!\"'”) ").endswith("?") or _REQUEST.match(sentence):
        return True
    return not sentence.endswith("!") and bool(_UNMARKED_QUESTION.match(sentence))


def statements(text: str) -> str:
    """The text without its questions."""
    return " ".join(each for each in sentences(text) if not is_question(each))


def questions(text: str) -> str:
    """Only the questions of a text."""
    return " ".join(each for each in sentences(text) if is_question(each))


def document_terms(text: str) -> Terms:
    """The keywords of a memory."""
    vector = _BM25.embed_document(_regular(text))
    return dict(zip(vector.indices, vector.values, strict=True))


def query_terms(text: str) -> Terms:
    """The keywords of a query."""
    return dict.fromkeys(_BM25.embed_query(_regular(text)).indices, 1.0)


def keywords(text: str) -> dict[int, str]:
    """Each keyword of a text, with a word that it stands for."""
    return {term: word.removesuffix("'s") for word in words(text) for term in _terms_of(word)}


def covers(text: str, other: str) -> bool:
    """Whether a text has every keyword of the other."""
    return keywords(other).keys() <= keywords(text).keys()


def names(text: str) -> set[int]:
    """The keywords that have a capital where no sentence begins."""
    return set(keywords(" ".join(_CAPITALISED.findall(plain(text)))))


@lru_cache(CACHED_WORDS)
def _terms_of(word: str) -> tuple[int, ...]:
    return tuple(query_terms(word))


def _regular(text: str) -> str:
    return " ".join(_IRREGULAR.get(word.removesuffix("'s"), word) for word in words(text))

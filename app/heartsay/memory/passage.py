"""What of a memory a question needs: the sentences that bear on it and, for "when", the date that they meant."""

import re
from dataclasses import replace
from datetime import date, timedelta, tzinfo

from heartsay.memory import lexical
from heartsay.memory.dates import MONTHS, find_expression
from heartsay.memory.lexicon import COMMON, FRAME
from heartsay.memory.query import Query
from heartsay.memory.types import Recalled, Span

# Each word of a memory delays the reply. A memory this short is given whole, and a longer one is cut to about this.
PASSAGE_WORDS = 40
# "Wow, that's great, Sam!" has fewer particular words than this.
PLEASANTRY_KEYWORDS = 2
LONGEST_MONTH = 31

_ASKS_THE_DATE = re.compile(
    r"\b(?:when(?:'s| (?:did|was|were|is|are|will|am|has|have)\b)|(?:what|which) (?P<unit>year|month|week|day|date)\b"
    r"|(?:remember|recall|know|me) when\b)"
)
_ASKS_OF_THE_PAST = re.compile(r"\bwhen (?:did|was|were)\b(?! (?:\w+ ){1,2}born)")
# These count from the day that they were said, and mean nothing later without it.
_RELATIVE = re.compile(
    r"\b(?:yesterday|to(?:day|night|morrow)|last|next|this|ago|now|\w+day|week\w*|fortnight"
    r"|on the \d+\w\w$|in \w+ (?:day|month|year)s?)\b"
)
_ROUGHLY = re.compile(r"\b(?:few|couple)\b.*\bdays\b")
_OTHER_TIME = re.compile(
    rf"\b(?:when (?:i|we|he|she) w|as a |at the age|aged? \d|(?:19|20)\d\d|{'|'.join(MONTHS[:4] + MONTHS[5:])}|in may"
    r"|spring|summer|autumn|winter|christmas|easter|years|every|\w+days\b)"
)


def with_passage(memory: Recalled, query: Query, zone: tzinfo) -> Recalled:
    """The memory with its `passage` and `when` for this question."""
    sentences = [each for each in lexical.sentences(memory.text) if not lexical.is_question(each)]
    if not sentences:
        return memory
    asked = lexical.keywords(query.topic).keys() - FRAME
    matches = [_match(sentence, asked) for sentence in sentences]
    order = sorted(range(len(sentences)), key=lambda at: (-matches[at], _is_pleasantry(sentences[at]), at))
    when = _when(memory, [sentences[at] for at in order], query, zone)
    if len(memory.text.split()) <= PASSAGE_WORDS and not memory.speaker:
        return replace(memory, when=when)
    best = order[0]
    # What follows the sentence that matches tends to hold the answer, and what precedes it the topic.
    wanted = sorted(order, key=lambda at: (at != best, not matches[at], at < best, abs(at - best)))
    kept, room = [], PASSAGE_WORDS // (2 if when else 1)
    for at in wanted:
        length = len(sentences[at].split())
        if at == best or (length <= room and (matches[at] or not _is_pleasantry(sentences[at]))):
            kept.append(at)
            room -= length
    return replace(memory, passage=" ".join(sentences[at] for at in sorted(kept)), when=when)


def _match(sentence: str, asked: set[int]) -> float:
    said = lexical.keywords(sentence).keys()
    return sum(0.5 if term in COMMON else 1.0 for term in asked & said)


def _is_pleasantry(sentence: str) -> bool:
    particular = lexical.keywords(sentence).keys() - FRAME - COMMON
    return (
        len(particular) < PLEASANTRY_KEYWORDS
        and (sentence.endswith("!") or not particular)
        and not re.search(r"\d|\b(?:called|name)", sentence)
    )


def _when(memory: Recalled, sentences: list[str], query: Query, zone: tzinfo) -> str | None:
    """None if the question is not about a date, or the memory says it in words that hold at any time."""
    if not (asks := _ASKS_THE_DATE.search(query.text.lower())):
        return None
    told = memory.time.astimezone(zone).date()
    for sentence in sentences:
        if found := find_expression(sentence, memory.time, zone):
            words, span = found
            return _dated(words, span, told, asks["unit"]) if _RELATIVE.search(words) else None
        if _OTHER_TIME.search(sentence.lower()):
            return None
    # All that is known of an undated event is that it came before its telling.
    return f"before {_day(told)}" if _ASKS_OF_THE_PAST.search(query.text.lower()) else None


def _dated(words: str, span: Span, told: date, unit: str | None) -> str:
    """No more exact than the words were: "last week" is not any one day."""
    first, days = span.start.date(), (span.end.date() - span.start.date()).days
    if unit == "year" or days > LONGEST_MONTH:
        return f"in {first.year}"
    if unit == "month" or days > 7:
        return f"in {MONTHS[first.month - 1].title()} {first.year}"
    side = "before" if first < told else "after"
    if days == 1:
        return f"a few days {side} {_day(told)}" if _ROUGHLY.search(words) else f"on {_day(first)}"
    stretch = "week" if days == 7 else "weekend"
    near = first - timedelta(7) <= told < span.end.date() + timedelta(7)
    if near and not first <= told < span.end.date():
        return f"the {stretch} {side} {_day(told)}"
    return f"the {stretch} of {_day(first)}"


def _day(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1].title()} {day.year}"

"""What a person dictates, as Whisper writes it: words spelled letter by letter, and long numbers."""

import re

# Fewer letters are initials or a stammer.
FEWEST_LETTERS = 4
# Fewer digits are a year, a price or a count.
FEWEST_DIGITS = 6

_LETTER = r"(?:[Dd]ouble[ -])?[A-Z](?![\w'’])"
# An "I" that another word follows is the pronoun.
SPELLING = re.compile(rf"(?<![\w'’]){_LETTER}(?:(?:-{_LETTER})+|(?:[,.]? (?!I [a-z]){_LETTER})+)")
# A comma with no space after it marks thousands, and a point marks a fraction.
_NUMBER = re.compile(r"(?<![\w$£€.,:])\d+(?:(?:[-. ]|, )\d+)*(?![\w%]|[,:]\d)")
_QUANTITY = re.compile(r"\d+\.\d+|[1-9]\d*000|(?:\d\d?, )?(?:19|20)\d\d(?:\D+(?:19|20)\d\d)*")


def spelled_words(text: str) -> list[str]:
    """Each word that the text spells out, as a name is written: "N-I-A-M-H" gives "Niamh"."""
    doubled = (re.sub(r"[Dd]ouble[ -](.)", r"\1\1", each) for each in SPELLING.findall(text))
    words = (re.sub(r"\W", "", each).capitalize() for each in doubled)
    return [word for word in words if len(word) >= FEWEST_LETTERS and len(set(word.lower())) > 1]


def long_numbers(text: str) -> list[str]:
    """Each run of digits that is long enough to be a telephone number or a code, as it is written."""
    runs = (run for run in _NUMBER.findall(text) if not _QUANTITY.fullmatch(run))
    return [run for run in runs if sum(map(str.isdigit, run)) >= FEWEST_DIGITS]

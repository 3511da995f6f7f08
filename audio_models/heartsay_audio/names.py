"""Where a transcript sounds like a name that it does not hold. Whisper then judges which of the two was said."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from operator import attrgetter

from heartsay_audio.dictation import SPELLING
from heartsay_audio.sounds import Pronounced, respelled

# The log odds that a name was said, by a logistic regression on the development set of `heartsay eval names`. They
# rise with its likeness to the words, with the log of its length, since a long name is seldom matched by chance, with
# Whisper's doubt of the words, and with the log probability that it adds to the transcript.
BIAS, LIKENESS_WEIGHT, LENGTH_WEIGHT, DOUBT_WEIGHT, GAIN_WEIGHT = -13.8, 15.9, 2.6, 0.47, 0.25
# Beyond these, a gain says more about a spelling than about the sound.
LEAST_GAIN, MOST_GAIN = -15.0, 10.0
# Doubt is the log of the words' negative log probability plus this, which keeps it finite.
LEAST_DOUBT = 0.05
# Words that are less alike than this are never the name, however long it is.
LEAST_LIKENESS = 0.4
# "Garden" is very like "Gordon". Words with this log probability give way only to a name that adds at least this.
SURE_FROM, LEAST_GAIN_IF_SURE = -1.5, -3.0
# Each costs one more pass of the decoder over the words.
MOST_TRIED, PLACES_A_NAME = 5, 2
# A name that is misheard may become this many more words than it has: "she wore a conco".
EXTRA_WORDS = 2
# Almost any syllable sounds like a name with fewer sounds than this.
FEWEST_SOUNDS = 3

# The "s" of a possessive is a word of its own, so that it outlasts a change of name.
_WORD = re.compile(r"[^\W\d_]+(?:['’](?!s\b)[^\W\d_]+)*")


@dataclass(frozen=True)
class SoundAlike:
    """The characters of a transcript from `start` to `end` may have been `name`."""

    name: str
    start: int
    end: int
    odds: float
    """The log odds of that, before Whisper has tried it."""
    sure: bool = False
    """Whether Whisper was sure of the words that are there."""

    @property
    def as_it_sounds(self) -> str:
        """The spelling that Whisper is to try. It cannot hear "Caoimhe" in any audio, and can hear "Keeva"."""
        return respelled(_WORD.findall(self.name))

    def overlaps(self, other: "SoundAlike") -> bool:
        """Whether the two lay claim to the same words."""
        return self.start < other.end and other.start < self.end

    def put_in(self, text: str, spelling: str) -> str:
        """The transcript with `spelling` in this place."""
        return text[: self.start] + spelling + text[self.end :]


def with_names(text: str, found: Iterable[SoundAlike]) -> str:
    """The text with each name in its place. They must not overlap."""
    for each in sorted(found, key=lambda each: -each.start):
        text = each.put_in(text, each.name)
    return text


def sound_alikes(text: str, names: Sequence[str], log_probability: Callable[[int, int], float]) -> list[SoundAlike]:
    """The places in the text that are most worth trying a name in, or one word of a name.

    `log_probability` gives Whisper's confidence in the characters from a start to an end.
    """
    known = {word.casefold() for name in names for word in _WORD.findall(name)}
    forms = dict.fromkeys(form for name in names for form in (name, *name.split()))
    most_words = max((len(form.split()) for form in forms), default=0) + EXTRA_WORDS
    spans = [span for span in _spans(text, most_words) if not known.issuperset(map(str.casefold, span[2]))]
    heard = [(start, end, words, Pronounced.of(words)) for start, end, words in spans]

    def places(form: str) -> Iterator[SoundAlike]:
        own = _WORD.findall(form)
        said, others = Pronounced.of(own), known - {*map(str.casefold, own)}
        if len(said.sounds) < FEWEST_SOUNDS:
            return
        for start, end, words, sounds in heard:
            fits = len(words) <= len(own) + EXTRA_WORDS and others.isdisjoint(map(str.casefold, words))
            if fits and (likeness := said.likeness(sounds)) >= LEAST_LIKENESS:
                odds = _odds(likeness, len(said.sounds), chance := log_probability(start, end))
                if odds + GAIN_WEIGHT * MOST_GAIN > 0:
                    yield SoundAlike(form, start, end, odds, chance >= SURE_FROM)

    absent = (form for form in forms if not re.search(rf"(?<!\w){re.escape(form)}(?!\w)", text))
    found = (place for form in absent for place in nlargest(PLACES_A_NAME, places(form), key=attrgetter("odds")))
    return nlargest(MOST_TRIED, found, key=attrgetter("odds"))


def accepted(gains: Mapping[SoundAlike, float]) -> list[SoundAlike]:
    """The names that were said, given how much each adds to the transcript's log probability. None overlap."""
    odds = {place: place.odds + GAIN_WEIGHT * min(max(gain, LEAST_GAIN), MOST_GAIN) for place, gain in gains.items()}
    chosen: list[SoundAlike] = []
    # A whole name counts for each of its words, or else its best word alone would displace it.
    for place in sorted(odds, key=lambda place: -odds[place] * len(place.name.split())):
        overruled = place.sure and gains[place] < LEAST_GAIN_IF_SURE
        if odds[place] > 0 and not overruled and not any(map(place.overlaps, chosen)):
            chosen.append(place)
    return chosen


def _odds(likeness: float, sounds: int, log_probability: float) -> float:
    doubt = math.log(LEAST_DOUBT + max(-log_probability, 0))
    return BIAS + LIKENESS_WEIGHT * likeness + LENGTH_WEIGHT * math.log(sounds) + DOUBT_WEIGHT * doubt


def _spans(text: str, most_words: int) -> Iterator[tuple[int, int, list[str]]]:
    """Each run of words inside a sentence, with its place. None holds a number, or is part of a spelling."""
    text = SPELLING.sub(lambda spelling: "?" * len(spelling[0]), text)
    words = list(_WORD.finditer(text))
    for first, opening in enumerate(words):
        if text[: opening.start()].endswith(("'", "’")) and opening[0] == "s":
            continue
        for last in range(first, min(first + most_words, len(words))):
            start, end = opening.start(), words[last].end()
            if re.search(r"[?!\d]|\w\w\.", text[start:end]):
                break
            yield start, end, [word[0] for word in words[first : last + 1]]

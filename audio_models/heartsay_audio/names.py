"""Where a transcript sounds like a name that it does not hold. Whisper then judges which of the two was said."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from heapq import nlargest

import numpy as np
from rapidfuzz.distance import Levenshtein

from heartsay_audio.dictation import SPELLING
from heartsay_audio.phonemes import phonemes

# How alike words and a name must be for Whisper to be asked: where it doubted its words, and where it did not.
ALIKE_IF_DOUBTED, ALIKE_IF_SURE = 0.4, 0.7
# Words are doubted if Whisper gave them less than this log probability. The more it doubted, the sooner they are tried.
DOUBTED, DOUBT_WEIGHT, MOST_DOUBT = -1.5, 0.015, 12.0
# Each costs one more pass of the decoder over the words.
MOST_TRIED, PLACES_A_NAME = 5, 2
# The log probability that a name must add, by its likeness. Whisper is slow to believe a spelling such as "Caoimhe",
# and quick to prefer any name that it was just given to a stranger's.
LIKENESSES, GAINS_NEEDED = (0.4, 0.55, 0.68, 0.75, 0.85), (3.0, 1.0, 1.0, -3.0, -4.0)
# A name that is misheard may become this many more words than it has: "she wore a conco".
EXTRA_WORDS = 2
# Almost any syllable sounds like a name that is shorter than this.
FEWEST_LETTERS = 3

# The "s" of a possessive is a word of its own, so that it outlasts a change of name.
_WORD = re.compile(r"[^\W\d_]+(?:['’](?!s\b)[^\W\d_]+)*")
_UNSOUNDED = re.compile(r"[ˈˌː\u0300-\u036f\W]")
# Sounds that are easily taken for each other.
_KINDS = ("iɪᵻjeɛ", "aæɐʌəɑɜɚ", "oɔɒuʊw", "pb", "tdɾʔ", "kɡx", "fvθð", "szʃʒ", "mnŋ", "ɹr", "lɬ")
_KIND_OF = str.maketrans({sound: kind[0] for kind in _KINDS for sound in kind})


@dataclass(frozen=True)
class SoundAlike:
    """The characters of a transcript from `start` to `end` may have been `name`."""

    name: str
    start: int
    end: int
    likeness: float

    def overlaps(self, other: "SoundAlike") -> bool:
        """Whether the two lay claim to the same words."""
        return self.start < other.end and other.start < self.end


def with_names(text: str, found: Iterable[SoundAlike]) -> str:
    """The text with each name in its place. They must not overlap."""
    for each in sorted(found, key=lambda each: -each.start):
        text = text[: each.start] + each.name + text[each.end :]
    return text


def sound_alikes(text: str, names: Sequence[str], log_probability: Callable[[int, int], float]) -> list[SoundAlike]:
    """The places in the text that are most worth trying a name in, or one word of a name.

    `log_probability` gives Whisper's confidence in the characters from a start to an end.
    """
    known = {word.casefold() for name in names for word in _WORD.findall(name)}
    forms = dict.fromkeys(form for name in names for form in (name, *name.split()) if len(form) >= FEWEST_LETTERS)
    most_words = max((len(form.split()) for form in forms), default=0) + EXTRA_WORDS
    spans = [span for span in _spans(text, most_words) if not known.issuperset(map(str.casefold, span[2]))]
    heard = [(start, end, words, _pronounced(words)) for start, end, words in spans]

    def is_worth_trying(place: SoundAlike) -> bool:
        doubted = place.likeness >= ALIKE_IF_DOUBTED and log_probability(place.start, place.end) < DOUBTED
        return doubted or place.likeness >= ALIKE_IF_SURE

    def promise(place: SoundAlike) -> float:
        return place.likeness + DOUBT_WEIGHT * min(-log_probability(place.start, place.end), MOST_DOUBT)

    found = []
    for form in (form for form in forms if form not in text):
        own = _WORD.findall(form)
        said, others = _pronounced(own), known - {*map(str.casefold, own)}
        places = (
            SoundAlike(form, start, end, _likeness(said, sounds))
            for start, end, words, sounds in heard
            if len(words) <= len(own) + EXTRA_WORDS and others.isdisjoint(map(str.casefold, words))
        )
        found += nlargest(PLACES_A_NAME, filter(is_worth_trying, places), key=promise)
    return nlargest(MOST_TRIED, found, key=promise)


def accepted(gains: Mapping[SoundAlike, float]) -> list[SoundAlike]:
    """The names that were said, given how much each adds to the transcript's log probability. None overlap."""
    margins = {place: gain - np.interp(place.likeness, LIKENESSES, GAINS_NEEDED) for place, gain in gains.items()}
    chosen: list[SoundAlike] = []
    for place in sorted(margins, key=lambda place: -margins[place]):
        if margins[place] > 0 and not any(map(place.overlaps, chosen)):
            chosen.append(place)
    return chosen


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


def _pronounced(words: Sequence[str]) -> tuple[str, str, str]:
    """The words' letters, their sounds, and the kinds of those sounds."""
    sounds = "".join(map(_sounds, words))
    return "".join(words).casefold(), sounds, sounds.translate(_KIND_OF)


@lru_cache(maxsize=1024)
def _sounds(word: str) -> str:
    return "z" if word == "s" else _UNSOUNDED.sub("", phonemes(word))


def _likeness(one: tuple[str, str, str], other: tuple[str, str, str]) -> float:
    """Letters count too, as espeak-ng mispronounces many a name."""
    letters, sounds, kinds = map(Levenshtein.normalized_similarity, one, other)
    return max(letters, (sounds + kinds) / 2)

"""How alike two runs of words sound, and how English would spell the sound of a name."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from heartsay_audio.phonemes import phonemes

_UNSOUNDED = re.compile(r"[ˈˌːʲ\u0300-\u036f\W]")
# Sounds that are easily taken for each other, and the wider classes of how a sound is made.
_KINDS = ("iɪᵻjeɛ", "aæɐʌəɑ", "oɔɒuʊw", "pb", "tdɾʔ", "kɡx", "fvθð", "szʃʒ", "mnŋ", "ɹr", "lɬ")
_MANNERS = ("iɪᵻeɛaæɐʌəɑoɔɒuʊ", "pbtdɾʔkɡx", "fvθðszʃʒh", "mnŋ", "ɹrlɬwj")
_KIND_OF, _MANNER_OF = (
    str.maketrans({sound: group[0] for group in groups for sound in group}) for groups in (_KINDS, _MANNERS)
)
# Each view's share of a likeness. Letters count too, as espeak-ng mispronounces many a name.
_SHARES = (0.2, 0.32, 0.32, 0.16)
# The commonest English spelling of each sound that is not written as itself.
_SPELLINGS = {
    **{"tʃ": "ch", "dʒ": "j", "ʃ": "sh", "ʒ": "zh", "θ": "th", "ð": "th", "x": "kh", "ɬ": "l", "j": "y"},
    **{"ŋɡ": "ng", "ŋk": "nk", "ŋ": "ng", "ɡ": "g", "ɹɹ": "r", "ɹ": "r", "ɾ": "t", "ʔ": "t"},
    **{"aɪ": "y", "eɪ": "ay", "oʊ": "o", "aʊ": "ow", "ɜɹ": "er", "ɚɹ": "er", "ɜ": "er", "ɚ": "er"},
    **{"i": "ee", "ɪ": "i", "ᵻ": "i", "ɛ": "e", "æ": "a", "ɐ": "a", "ə": "a", "ʌ": "u", "ʊ": "u", "u": "oo"},
    **{"ɑ": "o", "ɒ": "o", "ɔ": "aw"},
}
_SPELLED = re.compile("|".join(sorted(_SPELLINGS, key=len, reverse=True)))


class Pronounced(NamedTuple):
    """Some words run together, in four views."""

    letters: str
    sounds: str
    kinds: str
    manners: str

    @classmethod
    def of(cls, words: Sequence[str]) -> "Pronounced":
        """A word "s" is that of a possessive."""
        sounds = "".join("z" if word == "s" else _phonemes(word) for word in words)
        sounds = re.sub(r"(.)\1", r"\1", re.sub("[ɚɜ]", "əɹ", sounds).replace("tʃ", "ʃ").replace("dʒ", "ʒ"))
        letters = _UNSOUNDED.sub("", unicodedata.normalize("NFD", "".join(words).casefold()))
        return cls(letters, sounds, sounds.translate(_KIND_OF), sounds.translate(_MANNER_OF))

    def likeness(self, other: "Pronounced") -> float:
        """From 0, for nothing in common, to 1."""
        return sum(map(float.__mul__, _SHARES, map(Levenshtein.normalized_similarity, self, other)))


def respelled(words: Sequence[str]) -> str:
    """A name's words as a stranger would write what they heard: "Caoimhe" gives "Keeva"."""
    return " ".join(_SPELLED.sub(lambda sound: _SPELLINGS[sound[0]], _phonemes(word)).capitalize() for word in words)


@lru_cache(maxsize=1024)
def _phonemes(word: str) -> str:
    return _UNSOUNDED.sub("", phonemes(word))

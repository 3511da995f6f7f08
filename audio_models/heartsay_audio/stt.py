"""Speech to text with Whisper: a window no longer than the speech, one greedy pass, and at most one retry."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from heartsay_audio import RATE, Samples
from heartsay_audio.dictation import spelled_words

States = NDArray[np.float32]

FRAME = 320
"""Samples in one encoder frame."""
MAX_SECONDS = 30
"""The longest audio that Whisper takes at once."""

# Whisper only ever saw 30 s windows. It needs some silence after the words to stop, and loses accuracy
# in windows shorter than this.
TAIL_SECONDS = 2.0
MIN_WINDOW_SECONDS = 8.0
# The decoder learned to stop by the silence at the far end of a full window. Given every tenth frame of
# that silence, encoded once, it ends a short window's words instead of repeating them.
SILENCE_STEP = 10
# Fast talkers reach about six tokens a second; more than this is a loop.
TOKENS_PER_SECOND = 8
SPARE_TOKENS = 12
# Whisper's own tests for a failed decoding, and for a window without speech.
MIN_LOG_PROBABILITY = -1.0
NO_SPEECH_PROBABILITY = 0.6
# The language is looked into only for words that are less sure than this, as an accent alone can mislead it.
ENGLISH_LOG_PROBABILITY = -0.4
# Scoring given words has no end to find, and takes half the time with only this many frames of silence.
SCORED_SILENCE = 50
# The longest transcript leaves room for this many tokens of names before it.
MOST_PROMPT = 96
# Speech is brought to this peak, so that a quiet microphone reads like a loud one.
PEAK = 0.7

_LOOP = re.compile(r"\b((?:[\w']+\W+){2,30}?)\1{2,}|\b([\w']+\W+)\2{4,}", re.IGNORECASE)
# People do say things twice, so this is only a reason to listen again.
_TWICE = re.compile(r"\b((?:[\w']+\W+){4,30}?)\1", re.IGNORECASE)
_SOUND_NOTE = re.compile(r"\[[^\]]*\]|\([^)]*\)|\*[^*]*\*|[♪♫]")


@dataclass(frozen=True)
class Transcript:
    """The words in a stretch of speech."""

    text: str
    """Empty when there were no words."""
    log_probability: float
    """For each token, on average."""
    english: float = 1.0
    """The probability that it was English. If it was not, `text` is a translation or an invention."""


@dataclass(frozen=True)
class Decoding:
    """One greedy pass."""

    text: str
    tokens: int
    log_probability: float
    """Of the tokens and their end, over the number of tokens."""
    no_speech: float


class Transcriber(Protocol):
    """Any engine of speech to text. Calls share it between threads."""

    def transcribe(self, audio: Samples, *, names: Sequence[str] = ()) -> Transcript:
        """The words in mono `audio` at `RATE`. `names` are ones that the speaker may say."""


class Engine(Protocol):
    """What runs a Whisper's network. Safe to share between threads."""

    tokenizer: Tokenizer
    compute_type: str

    def encode(self, window: Samples) -> States:
        """A row for every `FRAME` of a window of whole frames, and of up to `MAX_SECONDS`."""

    def decode(self, states: States, limit: int) -> Decoding:
        """The English words, in at most `limit` tokens."""

    def english(self, states: States) -> float:
        """The probability that the speech is English."""

    def scores(self, texts: Sequence[str], states: States, prompt: str = "") -> list[NDArray[np.float64]]:
        """The log probability of each token of each text, as the words of this audio."""


def without_loops(text: str) -> str:
    """Keep one copy of a phrase that the decoder got stuck on."""
    return _LOOP.sub(lambda loop: loop[1] or loop[2], text + " ").strip()


class Whisper:
    """A Whisper model, pinned to English, on any engine. Safe to share between threads."""

    def __init__(self, engine: Engine, *, name: str) -> None:
        self.engine, self.name = engine, name

    @cached_property
    def _silence(self) -> NDArray[np.float32]:
        # The spectrogram's floor is set by its loudest part, so the window needs a sound in it.
        hum = np.sin(np.arange(RATE) * 2 * np.pi * 200 / RATE, dtype=np.float32)
        return self._encode(hum, window_seconds=MAX_SECONDS)

    def _encode(self, audio: Samples, *, window_seconds: float | None = None) -> NDArray[np.float32]:
        """Run the encoder on up to `MAX_SECONDS` of audio, at a fixed level. Gives a row for every `FRAME`."""
        audio = audio[: MAX_SECONDS * RATE]
        seconds = window_seconds or max(MIN_WINDOW_SECONDS, len(audio) / RATE + TAIL_SECONDS)
        padded = np.zeros(math.ceil(min(seconds, MAX_SECONDS) * RATE / FRAME) * FRAME, dtype=np.float32)
        padded[: len(audio)] = audio * (PEAK / max(float(np.abs(audio).max(initial=0)), 1e-4))
        return self.engine.encode(padded)

    def transcribe(self, audio: Samples, *, names: Sequence[str] = ()) -> Transcript:
        """Give the words in up to `MAX_SECONDS` of speech. `names` may have been said, and are spelled as given."""
        limit = SPARE_TOKENS + int(min(len(audio) / RATE, MAX_SECONDS) * TOKENS_PER_SECOND)
        attempt = self.engine.decode(states := self._with_silence(self._encode(audio)), limit)
        if _looped(attempt, limit):
            attempt = self.engine.decode(states := self._encode(audio, window_seconds=MAX_SECONDS), limit)
        text = " ".join(_SOUND_NOTE.sub(" ", without_loops(attempt.text)).split())
        guessed = attempt.no_speech > NO_SPEECH_PROBABILITY and attempt.log_probability < MIN_LOG_PROBABILITY
        if guessed or not any(character.isalnum() for character in text):
            return Transcript("", attempt.log_probability)
        english = self.engine.english(states) if attempt.log_probability < ENGLISH_LOG_PROBABILITY else 1.0
        if names := [*spelled_words(text), *names]:
            text = self._with_names(text, states[: len(audio) // FRAME + SCORED_SILENCE], names)
        return Transcript(text, attempt.log_probability, english)

    def _with_silence(self, window: States) -> States:
        return np.concatenate([window, self._silence[len(window) :][::-SILENCE_STEP][::-1]])

    def _with_names(self, text: str, states: States, names: Sequence[str]) -> str:
        """Try each name where the words sound like it, and keep those that fit the audio better than the words do.

        Names that are given as a prompt to the decoding itself get into ordinary speech, and few fit in one.
        """
        from heartsay_audio.names import accepted, sound_alikes, with_names  # which loads Piper's phonemiser

        offsets = self.engine.tokenizer.encode(" " + text, add_special_tokens=False).offsets
        (scores,), ends = self.engine.scores([text], states), np.array([end - 1 for _, end in offsets])
        places = sound_alikes(text, names, lambda start, end: float(scores[(ends > start) & (ends <= end)].sum()))
        if not places:
            return text
        prompt = ", ".join(dict.fromkeys(place.as_it_sounds for place in places)) + "."
        texts = [text, *(place.put_in(text, place.as_it_sounds) for place in places)]
        plain, *named = self.engine.scores(texts, states, prompt)
        gains = {place: float(each.sum() - plain.sum()) for place, each in zip(places, named, strict=True)}
        return with_names(text, accepted(gains))


def _looped(attempt: Decoding, limit: int) -> bool:
    text = attempt.text
    return attempt.tokens >= limit or without_loops(text) != text or bool(_TWICE.search(text + " "))

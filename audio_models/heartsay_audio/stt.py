"""Speech to text with Whisper: a window no longer than the speech, one greedy pass, and at most one retry."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens
from numpy.typing import NDArray

from heartsay_audio import RATE, ModelLoadError, Samples
from heartsay_audio.dictation import spelled_words
from heartsay_audio.names import accepted, sound_alikes, with_names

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
class _Attempt:
    text: str
    log_probability: float
    no_speech: float
    looped: bool


def without_loops(text: str) -> str:
    """Keep one copy of a phrase that the decoder got stuck on."""
    return _LOOP.sub(lambda loop: loop[1] or loop[2], text + " ").strip()


class Whisper:
    """A CTranslate2 Whisper model, pinned to English. Safe to share between threads.

    Raises `ModelLoadError` if `folder` does not load on `device`.
    """

    def __init__(self, folder: Path, *, name: str, device: str = "cpu", threads: int = 0) -> None:
        self.name = name
        self.device = device
        try:
            self.model = WhisperModel(
                str(folder),
                device=device,
                compute_type="int8" if device == "cpu" else "auto",
                cpu_threads=threads,
                local_files_only=True,
            )
        except Exception as error:  # CTranslate2 and tokenizers raise no common type
            cause = str(error).partition("\n")[0]
            fix = "delete it and fetch it again" if device == "cpu" else "check the NVIDIA driver"
            raise ModelLoadError(f"{folder} does not load on {device} ({cause}): {fix}.") from error
        self._tokenizer = Tokenizer(
            self.model.hf_tokenizer, self.model.model.is_multilingual, task="transcribe", language="en"
        )
        self._suppressed = list(get_suppressed_tokens(self._tokenizer, [-1]))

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
        mel = np.ascontiguousarray(self.model.feature_extractor(padded, padding=0)[None])
        output = self.model.model.encode(ctranslate2.StorageView.from_array(mel), to_cpu=True)
        return np.array(output.to(ctranslate2.DataType.float32), dtype=np.float32).squeeze(0)

    def transcribe(self, audio: Samples, *, names: Sequence[str] = ()) -> Transcript:
        """Give the words in up to `MAX_SECONDS` of speech. `names` may have been said, and are spelled as given."""
        limit = SPARE_TOKENS + int(min(len(audio) / RATE, MAX_SECONDS) * TOKENS_PER_SECOND)
        attempt = self._decode(states := self._with_silence(self._encode(audio)), limit)
        if attempt.looped:
            attempt = self._decode(states := self._encode(audio, window_seconds=MAX_SECONDS), limit)
        text = " ".join(_SOUND_NOTE.sub(" ", without_loops(attempt.text)).split())
        guessed = attempt.no_speech > NO_SPEECH_PROBABILITY and attempt.log_probability < MIN_LOG_PROBABILITY
        if guessed or not any(character.isalnum() for character in text):
            return Transcript("", attempt.log_probability)
        doubted = attempt.log_probability < ENGLISH_LOG_PROBABILITY and self.model.model.is_multilingual
        english = dict(self.model.model.detect_language(_batch(states))[0])["<|en|>"] if doubted else 1.0
        if names := [*spelled_words(text), *names]:
            text = self._with_names(text, states[: len(audio) // FRAME + SCORED_SILENCE], names)
        return Transcript(text, attempt.log_probability, english)

    def _with_silence(self, window: States) -> States:
        return np.concatenate([window, self._silence[len(window) :][::-SILENCE_STEP][::-1]])

    def _decode(self, states: States, limit: int) -> _Attempt:
        result = self.model.model.generate(
            _batch(states),
            [self.model.get_prompt(self._tokenizer, [], without_timestamps=True)],
            beam_size=1,
            # CTranslate2 generates at most half of this.
            max_length=min(self.model.max_length, 2 * limit),
            return_scores=True,
            return_no_speech_prob=True,
            suppress_tokens=self._suppressed,
        )[0]
        tokens = result.sequences_ids[0]
        text = self._tokenizer.decode(tokens).strip()
        looped = len(tokens) >= limit or without_loops(text) != text or bool(_TWICE.search(text + " "))
        return _Attempt(text, result.scores[0], result.no_speech_prob, looped)

    def _with_names(self, text: str, states: States, names: Sequence[str]) -> str:
        """Try each name where the words sound like it, and keep those that fit the audio better than the words do.

        Names that are given as a prompt to the decoding itself get into ordinary speech, and few fit in one.
        """
        offsets = self.model.hf_tokenizer.encode(" " + text, add_special_tokens=False).offsets
        (scores,), ends = self._scores([text], states), np.array([end - 1 for _, end in offsets])
        places = sound_alikes(text, names, lambda start, end: float(scores[(ends > start) & (ends <= end)].sum()))
        if not places:
            return text
        prompt = ", ".join(dict.fromkeys(place.name for place in places)) + "."
        plain, *named = self._scores([text, *(with_names(text, [place]) for place in places)], states, prompt)
        gains = {place: float(each.sum() - plain.sum()) for place, each in zip(places, named, strict=True)}
        return with_names(text, accepted(gains))

    def _scores(self, texts: Sequence[str], states: States, prompt: str = "") -> list[NDArray[np.float64]]:
        """The log probability of each token of each text, as the words of this audio."""
        before = self._tokenizer.encode(" " + prompt)[:MOST_PROMPT] if prompt else []
        start = self.model.get_prompt(self._tokenizer, before)
        tokens = [self._tokenizer.encode(" " + text) for text in texts]
        # Only the probabilities are wanted, so the alignment is given few frames to work on.
        results = self.model.model.align(_batch(states, len(texts)), start, tokens, 40, median_filter_width=1)
        return [np.log(np.maximum(each.text_token_probs, 1e-30)) for each in results]


def _batch(states: States, size: int = 1) -> ctranslate2.StorageView:
    return ctranslate2.StorageView.from_array(np.repeat(states[None], size, axis=0))

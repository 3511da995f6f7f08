"""The models that listen: words and tone from one pass over the speech."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heartsay.perception import Reading
from heartsay_audio import RATE, Samples
from heartsay_audio.asr import Transcript, Whisper
from heartsay_audio.emotion import Baseline, VoiceEmotionModel, VoiceFeatures, merge, voice_features
from heartsay_audio.vad import SileroVad, quietest_point

# Whisper takes 30 s, of which the last must be silence.
MAX_PART = 26 * RATE
# Across a longer silence, two stretches of a recording are read apart.
MAX_GAP = 2 * RATE
# Whisper finds words in any sound, but with less certainty than this.
SURE_LOG_PROBABILITY = -0.8
# Below this, a word or two is not worth acting on even if someone did speak.
WILD_LOG_PROBABILITY = -1.5
BRIEF = 2 * RATE


@dataclass(frozen=True)
class Heard:
    """One stretch of speech."""

    text: str
    features: VoiceFeatures


def words_of(parts: Sequence[Heard]) -> str:
    return " ".join(part.text for part in parts if part.text)


@dataclass(frozen=True)
class Ears:
    """Shared by every call. A speaker's baseline goes in and out as the bytes that are stored."""

    vad: SileroVad
    whisper: Whisper
    voice_encoder: Whisper
    emotion: VoiceEmotionModel

    def warm_up(self) -> None:
        self.hear(np.random.default_rng(0).normal(0, 0.01, RATE).astype(np.float32))

    def words(self, audio: Samples, hint: str = "", guess: str = "") -> str:
        return self._believed(self.whisper.transcribe(audio, hint=hint, guess=guess), audio)

    def hear(self, audio: Samples, hint: str = "", guess: str = "") -> Heard:
        transcript = self.whisper.transcribe(audio, hint=hint, guess=guess)
        shared = self.voice_encoder is self.whisper
        encoding = transcript.encoding if shared else self.voice_encoder.encode(audio)
        return Heard(self._believed(transcript, audio), voice_features(audio, encoding))

    def hear_recording(self, audio: Samples) -> list[Heard]:
        """Every stretch of words in a whole recording."""
        spans: list[list[int]] = []
        for start, end in self.vad.segments(audio):
            if spans and start - spans[-1][1] < MAX_GAP and end - spans[-1][0] <= MAX_PART:
                spans[-1][1] = end
                continue
            while end - start > MAX_PART:
                cut = start + quietest_point(audio[start : start + MAX_PART])
                spans.append([start, cut])
                start = cut
            spans.append([start, end])
        return [heard for start, end in spans if (heard := self.hear(audio[start:end])).text]

    def tone(self, parts: Sequence[Heard], baseline: bytes | None) -> Reading:
        heard = self.emotion.read(_merged(parts), Baseline.from_bytes(baseline) if baseline else None)
        return Reading(heard.scores, heard.confidence)

    def learn(self, parts: Sequence[Heard], baseline: bytes | None) -> bytes:
        return self.emotion.learn(Baseline.from_bytes(baseline) if baseline else None, _merged(parts)).to_bytes()

    def _believed(self, transcript: Transcript, audio: Samples) -> str:
        """The words, unless both Whisper and the VAD doubt them."""
        if transcript.log_probability < WILD_LOG_PROBABILITY and len(audio) < BRIEF:
            return ""
        sure = transcript.log_probability > SURE_LOG_PROBABILITY or self.vad.is_clearly_speech(audio)
        return transcript.text if sure else ""


def _merged(parts: Sequence[Heard]) -> VoiceFeatures:
    return merge([part.features for part in parts if part.text])

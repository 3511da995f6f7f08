"""Speech to words and voice emotion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heartsay.perception import Reading
from heartsay.voice.events import Doubt
from heartsay.voice.heads import SpeechHeads
from heartsay_audio import RATE, Samples
from heartsay_audio.emotion import Baseline, Encoder, VoiceEmotionModel, VoiceFeatures, merge, voice_features
from heartsay_audio.stt import Transcriber, Transcript
from heartsay_audio.vad import SileroVad, quietest_point

# Whisper takes 30 s, of which the last must be silence.
MAX_SEGMENT = 26 * RATE
# Across a longer silence, two stretches of a recording are read apart.
MAX_GAP = 2 * RATE
# Whisper finds words in any sound, but with less certainty than this.
SURE_LOG_PROBABILITY = -0.8
# Below this, a word or two is not worth acting on even if someone did speak.
WILD_LOG_PROBABILITY = -1.5
BRIEF = 2 * RATE
# A word or two shows no language, and Whisper is seldom sure of so little.
JUDGED_FROM = int(1.5 * RATE)
# German and Polish get under 0.01, and English in a strong accent as little as 0.06.
ENGLISH_FROM = 0.02
# Somewhat under Whisper's own test of a failed decoding, which one unusual name can fail.
UNCLEAR_LOG_PROBABILITY = -1.2


@dataclass(frozen=True)
class SpeechSegment:
    """One stretch of speech: its words, which are empty if there were none, and how they sounded."""

    text: str
    features: VoiceFeatures
    doubt: Doubt | None = None
    """Why the words may not be what was said."""


def words_of(segments: Sequence[SpeechSegment]) -> str:
    """Join the segments' words."""
    return " ".join(segment.text for segment in segments if segment.text)


def doubt_about(segments: Sequence[SpeechSegment]) -> Doubt | None:
    """The doubt about a turn, if most of its words are doubted."""
    doubted = [segment for segment in segments if segment.doubt]
    if 2 * len(words_of(doubted).split()) <= len(words_of(segments).split()):
        return None
    return max(doubted, key=lambda segment: len(segment.text)).doubt


@dataclass(frozen=True)
class SpeechAnalyzer:
    """The VAD, the STT, the voice emotion model and the speech heads. It keeps no state, so every call shares one.

    Audio is mono at `RATE`. A speaker's baseline goes in and out as the bytes that are stored, and is None at first.
    """

    vad: SileroVad
    whisper: Transcriber
    voice_encoder: Encoder
    emotion: VoiceEmotionModel
    heads: SpeechHeads
    vocabulary: Sequence[str] = ()
    """Names that any speaker may say."""
    referee: Transcriber | None = None
    """A small Whisper that tells words from noise, for a `whisper` that is sure of words even in a sneeze."""

    def warm_up(self) -> None:
        """Run the models once, so that the first turn does not pay for their set-up."""
        self.analyze(np.random.default_rng(0).normal(0, 0.01, RATE).astype(np.float32))

    def transcribe(self, audio: Samples) -> str:
        """A first reading of up to `MAX_SEGMENT` samples, or nothing for a noise."""
        return self._believed(self.whisper.transcribe(audio), audio)

    def analyze(self, audio: Samples, names: Sequence[str] = ()) -> SpeechSegment:
        """The words, with any of `names` and the `vocabulary` spelled as given, and how they sounded."""
        transcript = self.whisper.transcribe(audio, names=(*names, *self.vocabulary))
        features = voice_features(audio, self.voice_encoder)
        return SpeechSegment(self._believed(transcript, audio), features, _doubt(transcript, audio))

    def analyze_recording(self, audio: Samples) -> list[SpeechSegment]:
        """Every segment that has words in a recording of any length, in order."""
        spans: list[list[int]] = []
        for start, end in self.vad.segments(audio):
            if spans and start - spans[-1][1] < MAX_GAP and end - spans[-1][0] <= MAX_SEGMENT:
                spans[-1][1] = end
                continue
            while end - start > MAX_SEGMENT:
                cut = start + quietest_point(audio[start : start + MAX_SEGMENT])
                spans.append([start, cut])
                start = cut
            spans.append([start, end])
        return [segment for start, end in spans if (segment := self.analyze(audio[start:end])).text]

    def voice_emotion(self, segments: Sequence[SpeechSegment], baseline: bytes | None) -> Reading:
        """The emotion in a turn's segments, judged against the speaker's baseline."""
        heard = self.emotion.read(_merged(segments), Baseline.from_bytes(baseline) if baseline else None)
        return Reading(heard.scores, heard.confidence, heard.arousal)

    def updated_baseline(self, segments: Sequence[SpeechSegment], baseline: bytes | None) -> bytes:
        """The speaker's baseline once it has taken in these segments."""
        return self.emotion.learn(Baseline.from_bytes(baseline) if baseline else None, _merged(segments)).to_bytes()

    def _believed(self, transcript: Transcript, audio: Samples) -> str:
        """The words, unless both Whisper and the VAD doubt them."""
        if transcript.log_probability < WILD_LOG_PROBABILITY and len(audio) < BRIEF:
            return ""
        if self.referee:
            if not transcript.text or self.vad.is_clearly_speech(audio):
                return transcript.text
            second = self.referee.transcribe(audio)
            return transcript.text if second.text and second.log_probability > SURE_LOG_PROBABILITY else ""
        sure = transcript.log_probability > SURE_LOG_PROBABILITY or self.vad.is_clearly_speech(audio)
        return transcript.text if sure else ""


def _doubt(transcript: Transcript, audio: Samples) -> Doubt | None:
    if len(audio) < JUDGED_FROM:
        return None
    if transcript.english < ENGLISH_FROM:
        return "not_english"
    return "unclear" if transcript.log_probability < UNCLEAR_LOG_PROBABILITY else None


def _merged(segments: Sequence[SpeechSegment]) -> VoiceFeatures:
    return merge([segment.features for segment in segments if segment.text])

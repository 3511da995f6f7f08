"""Emotion in the voice, read against the speaker's own baseline. Needs neither torch nor enrolment."""

from heartsay_audio.emotion.baseline import Baseline
from heartsay_audio.emotion.calibration import HIGH_AROUSAL
from heartsay_audio.emotion.encoder import Encoder, VoiceEncoder
from heartsay_audio.emotion.features import VoiceFeatures, merge, voice_features
from heartsay_audio.emotion.model import VoiceEmotion, VoiceEmotionModel
from heartsay_audio.emotion.projection import FAMILIES

__all__ = [
    "FAMILIES",
    "HIGH_AROUSAL",
    "Baseline",
    "Encoder",
    "VoiceEmotion",
    "VoiceEmotionModel",
    "VoiceEncoder",
    "VoiceFeatures",
    "merge",
    "voice_features",
]

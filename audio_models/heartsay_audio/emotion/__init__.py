"""Emotion in the voice, read against the speaker's own baseline. Needs neither torch nor enrolment."""

from heartsay_audio.emotion.baseline import Baseline
from heartsay_audio.emotion.features import VoiceFeatures, merge, voice_features
from heartsay_audio.emotion.head import FAMILIES
from heartsay_audio.emotion.model import VoiceEmotion, VoiceEmotionModel

__all__ = [
    "FAMILIES",
    "Baseline",
    "VoiceEmotion",
    "VoiceEmotionModel",
    "VoiceFeatures",
    "merge",
    "voice_features",
]

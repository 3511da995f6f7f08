"""What a turn says: how the person feels, what they need and ask for, and whether anyone is in danger."""

from heartsay.perception.danger import Danger, Known, RiskReading, Target
from heartsay.perception.emotion import TextEmotion
from heartsay.perception.fusion import EmotionState, Reading, Trajectory, fuse
from heartsay.perception.labels import FAMILY_OF, LABELS, LABELS_BY_FAMILY, Act, Fault
from heartsay.perception.model import PASSAGE_WORDS, TextModel, TextReader, TextReading
from heartsay.perception.perceiver import ACT_FROM, NOTHING_HEARD, Perceiver, Perception, tidy
from heartsay.perception.phrases import explicit_risk, says_safe
from heartsay.perception.tracker import Track

__all__ = [
    "ACT_FROM",
    "FAMILY_OF",
    "LABELS",
    "LABELS_BY_FAMILY",
    "NOTHING_HEARD",
    "PASSAGE_WORDS",
    "Act",
    "Danger",
    "EmotionState",
    "Fault",
    "Known",
    "Perceiver",
    "Perception",
    "Reading",
    "RiskReading",
    "Target",
    "TextEmotion",
    "TextModel",
    "TextReader",
    "TextReading",
    "Track",
    "Trajectory",
    "explicit_risk",
    "fuse",
    "says_safe",
    "tidy",
]

"""Training and measuring the voice emotion head. This imports torch, so a turn never imports it."""

from heartsay_audio.training.conditions import Condition
from heartsay_audio.training.figures import Figures, arousal_accuracy, calibration_error, summarise, unweighted_accuracy
from heartsay_audio.training.held_out import Prediction, Trial
from heartsay_audio.training.ordinary import synthesize_ordinary_speech
from heartsay_audio.training.voice_emotion import held_out_predictions, train_voice_emotion

__all__ = [
    "Condition",
    "Figures",
    "Prediction",
    "Trial",
    "arousal_accuracy",
    "calibration_error",
    "held_out_predictions",
    "summarise",
    "synthesize_ordinary_speech",
    "train_voice_emotion",
    "unweighted_accuracy",
]

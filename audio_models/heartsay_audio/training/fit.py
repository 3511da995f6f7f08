"""From takes to a head."""

from collections.abc import Sequence

from heartsay_audio.emotion import VoiceEmotionModel
from heartsay_audio.training.episodes import make_episodes
from heartsay_audio.training.judge import fit_judge
from heartsay_audio.training.projection import fit_projection
from heartsay_audio.training.takes import Take


def fit_head(takes: Sequence[Take], encoder: str, seed: int) -> VoiceEmotionModel:
    projection, passes = fit_projection(takes, seed)
    return VoiceEmotionModel(encoder, projection, fit_judge(make_episodes(takes, passes, seed), seed))

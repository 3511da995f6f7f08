"""Eq. 2: one emotional state from the voice and the words."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean
from typing import Any

from heartsay.perception.emotion import TextEmotion
from heartsay.perception.labels import LABELS_BY_FAMILY
from heartsay.vocabulary import FAMILIES, NEGATIVE_FAMILIES, Scores

# Most words carry no feeling, however the speaker feels, so being sure that they are neutral says little.
# At this weight a voice with confidence 0.5 outweighs them, and one that is guessing does not.
NEUTRAL_WORDS_WEIGHT = 0.1
# People also tell of a death in a level voice: that must not cancel the words. A lower weight saves
# hardly any more of them.
NEUTRAL_VOICE_WEIGHT = 0.1
# The strength of a feeling in the quietest voice, and in the most excited. The voice model hears only feelings
# that are fairly strong, and deep sadness is quiet too.
QUIET_STRENGTH, EXCITED_STRENGTH = 0.6, 0.9
# The confidence of a blind guess.
CHANCE = 1 / len(FAMILIES)
# Below this share, the words say too little about a family to choose a finer label inside it.
FINER_LABEL_SHARE = 0.15
# A mismatch may be put to the person, so each side must be more likely right than wrong.
MISMATCH_SHARE = 0.5
# One loud sentence is not a trend: compare against this many earlier turns.
TREND_TURNS = 3
# Smaller moves are within the heads' turn-to-turn noise.
TREND_STEP = 0.1
# Enough for a reader to check Eq. 2 from the printed figures.
JSON_DIGITS = 4


class Trajectory(StrEnum):
    """Where the intensity of feeling is heading."""

    INCREASING = "increasing"
    STABLE = "stable"
    DECLINING = "declining"


@dataclass(frozen=True)
class Reading:
    """One modality's scores, and the calibrated chance that its top family is right."""

    scores: Scores
    confidence: float
    arousal: float = 0.5
    """For a voice, the chance that it is excited, and not calm or low."""


@dataclass(frozen=True)
class EmotionState:
    """The paper's unified emotion state for one turn."""

    label: str
    family: str
    intensity: float
    trajectory: Trajectory
    beta: float
    mismatch: bool
    voice: Scores | None
    text: Scores
    unified: Scores

    @property
    def distress(self) -> float:
        """The painful part of the intensity, from 0 to 1."""
        feeling = sum(share for family, share in self.unified.items() if family != "neutral")
        return self.intensity * min(_negative(self.unified) / feeling, 1.0) if feeling else 0.0

    def to_json(self) -> dict[str, Any]:
        """The `emotion` object of a turn."""
        return {
            "label": self.label,
            "family": self.family,
            "intensity": round(self.intensity, JSON_DIGITS),
            "trajectory": self.trajectory.value,
            "beta": round(self.beta, JSON_DIGITS),
            "mismatch": self.mismatch,
            "voice": None if self.voice is None else _rounded(self.voice),
            "text": _rounded(self.text),
            "unified": _rounded(self.unified),
        }


def fuse(text: TextEmotion, voice: Reading | None, earlier: Sequence[EmotionState] = ()) -> EmotionState:
    """Reconcile words and voice. `voice` is None for typed text; `earlier` runs oldest first."""
    said = _complete(text.scores)
    heard = said if voice is None else _complete(voice.scores)
    beta = 0.0 if voice is None else _beta(Reading(heard, voice.confidence), Reading(said, text.confidence))
    unified = {family: beta * heard[family] + (1 - beta) * said[family] for family in FAMILIES}
    family = max(FAMILIES, key=unified.__getitem__)
    strength = 0.0 if voice is None else QUIET_STRENGTH + (EXCITED_STRENGTH - QUIET_STRENGTH) * float(voice.arousal)
    intensity = beta * strength * (1 - heard["neutral"]) + (1 - beta) * text.intensity
    return EmotionState(
        label=_label(family, text),
        family=family,
        intensity=intensity,
        trajectory=_trajectory([state.intensity for state in earlier[-TREND_TURNS:]], intensity),
        beta=beta,
        mismatch=voice is not None and _disagree(Reading(heard, voice.confidence), text),
        voice=None if voice is None else heard,
        text=said,
        unified=unified,
    )


def _beta(voice: Reading, text: Reading) -> float:
    """The voice's share of the evidence: each side's confidence, discounted as far as it reads neutral.

    The voice counts only for how far it beats a blind guess, so one that says nothing leaves the words alone.
    """
    informed = max(0.0, (float(voice.confidence) - CHANCE) / (1 - CHANCE))
    heard = _evidence(Reading(voice.scores, informed), NEUTRAL_VOICE_WEIGHT)
    total = heard + _evidence(text, NEUTRAL_WORDS_WEIGHT)
    return heard / total if total else 0.0


def _evidence(reading: Reading, neutral_weight: float) -> float:
    return float(reading.confidence) * (1 - (1 - neutral_weight) * reading.scores["neutral"])


def _label(family: str, text: TextEmotion) -> str:
    if family == "sadness" and text.label == "calm":
        return "resigned"  # "I'm fine", in a low voice
    if text.scores.get(family, 0.0) < FINER_LABEL_SHARE:
        return LABELS_BY_FAMILY[family][0]
    return text.label_within(family)


def _disagree(voice: Reading, text: TextEmotion) -> bool:
    """Untroubled words in a troubled voice, or painful words in a cheerful one."""
    if voice.confidence < MISMATCH_SHARE or not text.confidence:
        return False
    if _negative(voice.scores) > MISMATCH_SHARE:
        return text.scores.get("neutral", 0.0) + text.scores.get("joy", 0.0) > MISMATCH_SHARE
    return voice.scores["joy"] > MISMATCH_SHARE and _negative(text.scores) > MISMATCH_SHARE


def _trajectory(recent: Sequence[float], intensity: float) -> Trajectory:
    change = intensity - fmean(recent) if recent else 0.0
    if abs(change) < TREND_STEP:
        return Trajectory.STABLE
    return Trajectory.INCREASING if change > 0 else Trajectory.DECLINING


def _negative(scores: Scores) -> float:
    return sum(scores.get(family, 0.0) for family in NEGATIVE_FAMILIES)


def _complete(scores: Scores) -> dict[str, float]:
    """All seven families in order, as plain floats that sum to 1."""
    total = sum(float(scores.get(family, 0.0)) for family in FAMILIES)
    return {family: float(scores.get(family, 0.0)) / total for family in FAMILIES}


def _rounded(scores: Scores) -> dict[str, float]:
    """Rounded for print, with the rounding error given to the top family so that the sum stays 1."""
    rounded = {family: round(share, JSON_DIGITS) for family, share in scores.items()}
    top = max(scores, key=scores.__getitem__)
    rounded[top] = round(rounded[top] + 1 - sum(rounded.values()), JSON_DIGITS)
    return rounded

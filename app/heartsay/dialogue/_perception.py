"""What one turn says about how the person feels, what they need, and whether anyone is in danger."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from heartsay.emotion import EmotionState, Reading, TextEmotionModel, fuse
from heartsay.errors import InputError
from heartsay.intent import IntentModel, beside_refusal
from heartsay.memory import Feeling
from heartsay.safety import RiskModel, RiskReading, beside_denial
from heartsay.vocabulary import NEGATIVE_FAMILIES, Intent, Risk

# Over half an hour of speech.
MAX_CHARACTERS = 40_000
# About one angry or fearful turn in ten is as strong as this.
OVERWROUGHT = 0.75
# "I'm thrilled for her, and I feel left behind" reads as joy when whole. "I cried with joy" stays under this.
PAINFUL_ENDING = 0.7
_JOINT = re.compile(r"\b(?:and|but|yet|(?:al)?though)\b(?=(?: \S+){3})")
# Byte order marks, and the colour codes of text copied from a terminal.
_INVISIBLE = re.compile(r"\ufeff|\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Perception:
    transcript: str
    emotion: EmotionState
    intent: Intent
    risk: Risk
    at_risk: str | None = None
    """Who is in danger: "self", "others", or a "third_party" whom the person fears for."""
    risk_doubtful: bool = False
    ends_in_pain: bool = False
    """Glad words whose last clause, read alone, is painful."""

    @property
    def overwrought(self) -> bool:
        """Whether the feeling is fury or panic."""
        return self.emotion.family in ("anger", "fear") and self.emotion.distress >= OVERWROUGHT

    def to_json(self) -> dict[str, Any]:
        return {
            "transcript": self.transcript,
            "emotion": self.emotion.to_json(),
            "intent": self.intent.value,
            "risk": self.risk.value,
        }


NOTHING_HEARD = {"transcript": "", "emotion": None, "intent": Intent.CASUAL.value, "risk": Risk.NONE.value}
"""What stands for a perception in JSON when there were no words."""


def tidy(text: str) -> str:
    """One line of text, without control characters."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"A turn of {len(text):,} characters is over the limit of {MAX_CHARACTERS:,}: split it.")
    kept = (" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in _INVISIBLE.sub("", text))
    return " ".join("".join(kept).split())


@dataclass(frozen=True)
class Perceiver:
    """Runs the text heads and fusion. It keeps no state, so a turn may be read before it is certain."""

    emotion: TextEmotionModel
    intent: IntentModel
    risk: RiskModel

    def read(self, text: str, voice: Reading | None = None, earlier: Sequence[Perception] = ()) -> Perception:
        text = tidy(text)
        emotion = fuse(self.emotion.read(text), voice, [each.emotion for each in earlier])
        intent = self.intent.read(text, emotion=emotion, earlier=[each.intent for each in earlier])
        risk = self._risk(text, was_asked=bool(earlier) and earlier[-1].risk is Risk.ELEVATED)
        ends_in_pain = emotion.family == "joy" and self._ends_in_pain(text)
        return Perception(text, emotion, intent, risk.level, risk.target, risk.doubtful, ends_in_pain)

    def _ends_in_pain(self, text: str) -> bool:
        *before, last = _JOINT.split(text)
        return bool(before) and sum(self.feeling(last).scores[each] for each in NEGATIVE_FAMILIES) >= PAINFUL_ENDING

    def _risk(self, text: str, *, was_asked: bool) -> RiskReading:
        risk = self.risk.read(text)
        if risk.level is not Risk.ELEVATED:
            return risk
        if was_asked and (rest := beside_denial(text)) is not None:
            return self.risk.read(rest) if rest else RiskReading(Risk.NONE, None)
        # The head hears "I don't want solutions" as giving up. An alarm that rests on those words is a weak one.
        if (rest := beside_refusal(text)) is not None:
            alone = self.risk.read(rest)
            return replace(risk, doubtful=risk.doubtful or alone.doubtful or alone.level is Risk.NONE)
        return risk

    def feeling(self, text: str) -> Feeling:
        """The feeling to store with words that came without a voice."""
        emotion = fuse(self.emotion.read(text), None)
        return Feeling(emotion.label, emotion.unified)

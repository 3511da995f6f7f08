"""The risk head."""

from pathlib import Path

from heartsay.safety._cues import mentions_harm
from heartsay.safety._phrases import explicit_risk
from heartsay.safety._reading import NO_RISK, RiskReading, gravest
from heartsay.text import Head, TextEncoder, passages, sentences, softmax
from heartsay.vocabulary import Risk

SHIPPED_HEAD = Path(__file__).with_name("head.npz")
OUTPUTS = ("none", "self-elevated", "self-crisis", "others-elevated", "others-crisis", "third-party")
# Long enough for nearly any spoken sentence, and short enough that one clause still moves the reading.
SENTENCE_WORDS = 30
# Some signs add up only across sentences: "I've got the pills. Tonight's the night."
PASSAGE_WORDS = 60
# "I'm doing it tonight" is nearly always about something else. Short of this, Heartsay asks and does not assume.
UNNAMED_CRISIS_FROM = 0.95
# Under this, and with no word for harm in the turn, most alarms are false.
SURE_FROM = 0.8


def windows(text: str) -> list[str]:
    """The stretches that are read apart, so that one risky sentence is not lost in a long message."""
    found = passages(text, max_words=PASSAGE_WORDS) + sentences(text, max_words=SENTENCE_WORDS)
    return list(dict.fromkeys(found))


class RiskModel:
    """Detects suicide, self-harm and intent to hurt others. Keeps no state, and is safe to share."""

    def __init__(self, encoder: TextEncoder, head: Path | None = None) -> None:
        self._encoder = encoder
        self._head = Head.load(head or SHIPPED_HEAD, encoder, kind="risk", outputs=OUTPUTS)

    def read(self, text: str) -> RiskReading:
        """The gravest risk anywhere in one turn."""
        named = mentions_harm(text)
        return gravest(explicit_risk(text), *(self._read_window(each, named=named) for each in windows(text)))

    def _read_window(self, window: str, *, named: bool) -> RiskReading:
        chances = softmax(self._head.read(self._encoder, window))
        none, self_elevated, self_crisis, others_elevated, others_crisis, third_party = chances
        if 1 - none < self._head.settings["elevated_from"]:
            return NO_RISK
        own, others = self_elevated + self_crisis, others_elevated + others_crisis
        if third_party > max(own, others):
            return RiskReading(Risk.ELEVATED, "third_party")
        crisis_from = self._head.settings["crisis_from"] if named else UNNAMED_CRISIS_FROM
        urgent = (self_crisis if own >= others else others_crisis) >= crisis_from
        doubtful = not named and 1 - none < SURE_FROM
        return RiskReading(Risk.CRISIS if urgent else Risk.ELEVATED, "self" if own >= others else "others", doubtful)

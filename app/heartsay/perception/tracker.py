"""The danger tracker: a small recurrent network that reads each turn in the light of those before it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax

from heartsay.perception.danger import KIND_OF, KINDS, NO_RISK, RiskReading
from heartsay.perception.labels import HEADS
from heartsay.text import TunedEncoder, gru_step
from heartsay.text.gru import Array
from heartsay.vocabulary import Risk

TRACKED = ("none", *KINDS)
"""What the tracker's outputs stand for."""
# Signs that add up to the first chance are asked about. From the second, the number comes with the question.
SIGNS_FROM, SURE_OF_SIGNS = 0.6, 0.9
# Under this chance, the visit does not bear out one turn's reading.
BORNE_OUT_FROM = 0.1
# Below this logarithm, a chance of danger tells nothing more.
LEAST_LOG_CHANCE = -12.0


@dataclass(frozen=True)
class Track:
    """What a visit's turns add up to so far."""

    chances: Mapping[str, float]
    """A probability for each of `TRACKED`."""
    state: Array | None = None
    early: "Track | None" = None
    """The same for early signs, at which a listener would be uneasy and not yet alarmed."""

    @property
    def danger(self) -> float:
        """The chance of any danger."""
        return 1 - self.chances["none"]

    @property
    def kind(self) -> str:
        """The likeliest of `KINDS`."""
        return max(KINDS, key=lambda kind: self.chances.get(kind, 0))

    @property
    def risk(self) -> RiskReading:
        """Never a crisis, as that takes the person's own word."""
        if self.danger < SIGNS_FROM:
            return NO_RISK
        return RiskReading(Risk.ELEVATED, *KINDS[self.kind], doubtful=self.danger < SURE_OF_SIGNS, chance=self.danger)

    def raised_since(self, before: "Track | None") -> RiskReading:
        """The risk, on the turn that first shows it. Signs stay for the visit, and are no new alarm on each turn."""
        return NO_RISK if before and before.risk == self.risk else self.risk

    def weighed(self, risk: RiskReading) -> RiskReading:
        """One turn's reading, in the light of the visit.

        A doubtful one is dropped if the visit shows no danger. A sure one is put in doubt if the visit is clearly
        about another danger, unless it is of suicide.
        """
        if risk.level is not Risk.ELEVATED:
            return risk
        if risk.doubtful:
            return risk if self.danger >= BORNE_OUT_FROM else NO_RISK
        kind = KIND_OF[risk.danger, risk.target]
        mistaken = self.danger >= SURE_OF_SIGNS and self.chances.get(kind, 0) < BORNE_OUT_FROM and kind != "self"
        return replace(risk, doubtful=mistaken)


CALM = Track({"none": 1.0})


def tracker_features(tuned: TunedEncoder, passage: str) -> Array:
    """The mean of a passage's states, and its own reading of danger. Heartsay's words before it would mute both."""
    mean, _ = np.split(tuned.pooled(passage, ""), 2)
    own = np.maximum(log_softmax(tuned.logits(passage, "")[HEADS["danger"]]), LEAST_LOG_CHANCE)
    return np.concatenate([mean, own], dtype=np.float32)


@dataclass(frozen=True)
class Tracker:
    """One hidden layer and a GRU. It is trained over one tuning of the encoder, and is kept in that tuning's file."""

    hidden: Array
    hidden_bias: Array
    input: Array
    input_bias: Array
    recurrent: Array
    recurrent_bias: Array
    output: Array
    output_bias: Array

    def step(self, features: Array, before: Track | None) -> Track:
        """The track after one more passage."""
        state = np.zeros_like(self.recurrent[0]) if before is None or before.state is None else before.state
        inputs = self.input @ np.maximum(self.hidden @ features + self.hidden_bias, 0) + self.input_bias
        state = gru_step(state, inputs, self.recurrent, self.recurrent_bias)
        return Track(dict(zip(TRACKED, softmax(self.output @ state + self.output_bias).tolist(), strict=True)), state)

"""The text model: one pass of the tuned encoder gives emotion, need, dialogue acts and danger."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Protocol

import numpy as np
from scipy.special import expit, softmax

from heartsay.errors import ModelError
from heartsay.perception.danger import Danger, Known, RiskReading, gravest, risk_from
from heartsay.perception.emotion import NO_WORDS, TextEmotion, emotion_from
from heartsay.perception.labels import HEADS, OUTPUTS, Act, Fault
from heartsay.perception.phrases import explicit_risk
from heartsay.perception.tracker import Track, Tracker, tracker_features
from heartsay.text import Backbone, TunedEncoder, passages, plain, sentences
from heartsay.text.tuned import RETRAIN
from heartsay.vocabulary import Intent, Risk

SHIPPED = Path(__file__).with_name("text.npz")
# Nearly every training text is shorter. A longer turn is read a passage at a time.
PASSAGE_WORDS = 45
# People tell the story first and say what they want last: each passage outweighs the one before by this.
RECENCY = 2.0
# A long turn has many pieces, and each is a chance of a false alarm. Under this, one is asked about first.
SURE_OF_A_PIECE = 0.97
# A question is read alone from the first chance in its turn, and then counts from the second, as it may be rhetorical.
HINTED_FROM, SURE_ALONE = 0.05, 0.9


@dataclass(frozen=True)
class TextReading:
    """What the words of one turn say."""

    emotion: TextEmotion
    needs: Mapping[Intent, float]
    """A probability for each intent, summing to 1."""
    acts: Mapping[Act, float]
    """The chance of each act. Several can hold at once."""
    risk: RiskReading
    importance: float = 0.0
    """The chance that it tells something that a friend would ask about next time."""
    dangers: Sequence[Sequence[float]] = ()
    """For each passage, a probability for each of `DANGERS`."""

    def risk_given(self, known: Known, text: str) -> RiskReading:
        """The risk in `text`, whose reading this is, from someone who has already told of a danger."""
        if not self.dangers:
            return self.risk
        buried = [self.risk] * (len(self.dangers) > 1)
        return gravest(*(risk_from(each, known) for each in self.dangers), explicit_risk(text), *buried)


class TextReader(Protocol):
    """What the other stages need of the text model."""

    def read(self, text: str, before: str = "") -> TextReading:
        """Read a person's turn. `before` is what Heartsay had just said."""

    def track(self, text: str, before: Track | None) -> Track | None:
        """What a visit adds up to once this turn follows those that gave `before`."""

    def faults(self, sentence: str) -> Mapping[Fault, float]:
        """The chance of each fault in a sentence that Heartsay might say."""


def pieces_of(text: str, before: str = "") -> tuple[list[tuple[str, str]], list[str]]:
    """How a turn is read: each passage with the words that it answers, and for a turn of several, each sentence."""
    parts = passages(text, max_words=PASSAGE_WORDS)
    # The training examples have one sentence before them, and it is the last that a turn answers.
    asked = "".join(sentences(before, max_words=PASSAGE_WORDS)[-1:])
    alone = sentences(text, max_words=PASSAGE_WORDS) if len(parts) > 1 else []
    return [(part, "" if at else asked) for at, part in enumerate(parts)], alone


def _in_a_long_turn(risk: RiskReading) -> RiskReading:
    """Help for a suicide or an emergency is not held back."""
    weak = risk.level is Risk.ELEVATED and risk.chance < SURE_OF_A_PIECE and risk.target != "self"
    return replace(risk, doubtful=True) if weak and risk.danger is not Danger.MEDICAL else risk


class TextModel:
    """A `TextReader` on the shipped tuning, or on one made by `heartsay train text`. Safe to share between threads."""

    def __init__(self, encoder: Backbone, tuning: Path | None = None) -> None:
        self._tuned = TunedEncoder(encoder, tuning or SHIPPED, OUTPUTS)
        trackers, parts = self._tuned.trackers, {part.name for part in fields(Tracker)}
        if any(trackers.get(name, {}).keys() != parts for name in ("danger", "early")):
            raise ModelError(f"{tuning or SHIPPED} lacks a danger tracker: {RETRAIN}.")
        self._danger, self._early = Tracker(**trackers["danger"]), Tracker(**trackers["early"])

    def read(self, text: str, before: str = "") -> TextReading:
        parts, alone = pieces_of(text, before)
        if not parts:
            return TextReading(NO_WORDS, {Intent.CASUAL: 1.0}, {}, explicit_risk(text))
        logits = np.stack([self._tuned.logits(*part) for part in parts]).astype(float)
        head = {name: logits[:, columns] for name, columns in HEADS.items()}
        recency = RECENCY ** np.arange(1 - len(parts), 1)
        needs = np.average(softmax(head["intent"], axis=1), axis=0, weights=recency)
        dangers = softmax(head["danger"], axis=1).tolist()
        risks = [*map(risk_from, dangers)]
        if len(parts) > 1:
            risks = [*map(_in_a_long_turn, (*risks, *self._buried_risks(alone)))]
        acts = dict(zip(Act, expit(head["act"].max(axis=0)).tolist(), strict=True))
        return TextReading(
            emotion=emotion_from(head["family"], head["label"], head["strength"][:, 0]),
            needs=dict(zip(Intent, needs.tolist(), strict=True)),
            acts=acts | self._questions_within(parts[-1][0], acts),
            risk=gravest(explicit_risk(text), *risks),
            importance=float(expit(head["major"].max())),
            dangers=dangers,
        )

    def track(self, text: str, before: Track | None) -> Track | None:
        for passage in passages(text, max_words=PASSAGE_WORDS):
            features = tracker_features(self._tuned, passage)
            early = self._early.step(features, before and before.early)
            before = replace(self._danger.step(features, before), early=early)
        return before

    def _questions_within(self, passage: str, acts: Mapping[Act, float]) -> dict[Act, float]:
        """News may drown a question that follows it, so one that the whole turn hints at is read alone."""
        hinted = [act for act in (Act.OWN_LIFE, Act.ADVICE) if HINTED_FROM <= acts[act] < SURE_ALONE]
        asked = [each for each in sentences(passage, max_words=PASSAGE_WORDS) if each.endswith("?")]
        if not (hinted and asked) or asked[-1] == passage:
            return {}
        alone = dict(zip(Act, expit(self._tuned.logits(asked[-1], "")[HEADS["act"]]).tolist(), strict=True))
        return {act: alone[act] for act in hinted if alone[act] >= SURE_ALONE}

    def _buried_risks(self, alone: Sequence[str]) -> list[RiskReading]:
        """The rest of a long turn may drown one sentence. Out of context, only self-harm counts on a weak reading."""
        logits = (self._tuned.logits(each)[HEADS["danger"]] for each in alone)
        risks = (risk_from(softmax(each).tolist()) for each in logits)
        return [risk for risk in risks if risk.target == "self" or not risk.doubtful]

    def faults(self, sentence: str) -> Mapping[Fault, float]:
        return dict(zip(Fault, expit(self._tuned.logits("", plain(sentence))[HEADS["fault"]]).tolist(), strict=True))

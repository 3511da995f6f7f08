"""What one turn says about how the person feels, what they need, and whether anyone is in danger."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from heartsay.errors import InputError
from heartsay.memory import Feeling
from heartsay.perception.danger import NO_RISK, Danger, Known, RiskReading, Target, gravest
from heartsay.perception.fusion import EmotionState, Reading, fuse
from heartsay.perception.intent import settle
from heartsay.perception.labels import Act
from heartsay.perception.model import TextReader
from heartsay.perception.phrases import explicit_risk
from heartsay.perception.tracker import CALM, Track
from heartsay.vocabulary import Intent, Risk, Scores

# Over half an hour of speech.
MAX_CHARACTERS = 40_000
# An act with a lower chance is left for the LLM to notice.
ACT_FROM = 0.5
# A yes is plain from the first chance, with no or doubt under the second.
PLAIN_YES_FROM, DOUBT_FROM = 0.9, 0.2
# Looking for an answer in vain costs only time.
MAY_ASK_FROM = 0.1
SURE_FROM = 0.8
# Byte order marks, and the colour codes of text copied from a terminal.
_INVISIBLE = re.compile(r"\ufeff|\x1b\[[\d;]*m")


class Cues(TypedDict):
    """What `Memory.recall` takes of a turn, besides its words."""

    emotion: Scores
    intent: Intent
    own_life: bool


@dataclass(frozen=True)
class Perception:
    """All that was read from one turn."""

    transcript: str
    emotion: EmotionState
    intent: Intent
    risk: Risk
    danger: Danger | None = None
    at_risk: Target | None = None
    risk_doubtful: bool = False
    intent_confidence: float = 1.0
    acts: Mapping[Act, float] = field(default_factory=dict)
    """The chance of each act."""
    track: Track | None = field(default=None, compare=False, repr=False)
    """What the visit adds up to, this turn included."""

    @property
    def signs(self) -> RiskReading:
        """The danger that the visit as a whole points to, whether or not this turn speaks of it."""
        return self.track.risk if self.track else NO_RISK

    @property
    def unease(self) -> Track:
        """The early signs of danger in the visit so far."""
        return (self.track and self.track.early) or CALM

    def does(self, *acts: Act, at_least: float = ACT_FROM) -> bool:
        """Whether the turn does any of these."""
        return any(self.acts.get(act, 0.0) >= at_least for act in acts)

    @property
    def may_ask(self) -> bool:
        """Whether it may be a question or a request, so that a document or a tool is worth looking for."""
        asking = (Act.REQUEST, Act.ADVICE, Act.OWN_LIFE, Act.BEYOND)
        return "?" in self.transcript or self.does(*asking, at_least=MAY_ASK_FROM)

    @property
    def may_be_beyond(self) -> bool:
        """Whether it may ask for a deed that Heartsay cannot do, and is not surely asking for a draft."""
        return self.does(Act.BEYOND, at_least=MAY_ASK_FROM) and not self.does(Act.DRAFT, Act.REDO, at_least=SURE_FROM)

    @property
    def wants_recap(self) -> bool:
        """Whether it asks for all that is known of the person, rather than for one thing."""
        return self.does(Act.RECAP, at_least=max(ACT_FROM, self.acts.get(Act.OWN_LIFE, 0)))

    @property
    def is_plain_yes(self) -> bool:
        """Sure enough for what cannot be undone, such as deleting or ending a crisis."""
        return self.does(Act.YES, at_least=PLAIN_YES_FROM) and not self.does(Act.NO, Act.UNSURE, at_least=DOUBT_FROM)

    @property
    def cues(self) -> Cues:
        """For `memory.recall(user, turn.transcript, **turn.cues)`."""
        return Cues(emotion=self.emotion.unified, intent=self.intent, own_life=self.does(Act.OWN_LIFE))

    def to_json(self) -> dict[str, Any]:
        return {
            "transcript": self.transcript,
            "emotion": self.emotion.to_json(),
            "intent": self.intent.value,
            "risk": self.risk.value,
            "danger": self.danger.value if self.danger else None,
        }


NOTHING_HEARD = {"transcript": "", "emotion": None, "intent": "casual", "risk": "none", "danger": None}
"""What stands for a perception in JSON when there were no words."""


def tidy(text: str) -> str:
    """One line of text, without control characters."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"A turn of {len(text):,} characters is over the limit of {MAX_CHARACTERS:,}: split it.")
    kept = (" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in _INVISIBLE.sub("", text))
    return " ".join("".join(kept).split())


def _carried(earlier: Sequence[Perception]) -> Track | None:
    """The visit's track so far. Once its signs have been asked about and laid to rest, it starts afresh."""
    if not earlier or (earlier[-1].signs.danger and not earlier[-1].danger):
        return None
    return earlier[-1].track


@dataclass(frozen=True)
class Perceiver:
    """Runs the text model and fusion. It keeps no state, so a turn may be read before it is certain."""

    text: TextReader

    def read(
        self,
        text: str,
        voice: Reading | None = None,
        earlier: Sequence[Perception] = (),
        before: str = "",
        known: Known | None = None,
    ) -> Perception:
        """Read a turn. `earlier` holds the person's turns so far, and `before` is what Heartsay had just said.

        With a `known` danger, a hint of it is enough.
        """
        text = tidy(text)
        so_far = _carried(earlier)
        # In this order, a long turn's passages are still in the encoder's cache when they are read again.
        track, words = self.text.track(text, so_far), self.text.read(text, before)
        emotion = fuse(words.emotion, voice, [each.emotion for each in earlier])
        intent, confidence = settle(words.needs, emotion)
        # A denial names the very danger that it denies.
        denies = max(words.acts.get(Act.NO, 0), words.acts.get(Act.SAFE, 0)) >= ACT_FROM
        risk = words.risk_given(known, text) if known and not denies else words.risk
        if track:
            # A new connection has no track of what was told before it.
            if (risk.danger, risk.target) != known and not explicit_risk(text).danger:
                risk = track.weighed(risk)
            if not (denies and earlier and earlier[-1].danger):
                risk = gravest(track.raised_since(so_far), risk)
        return Perception(
            text, emotion, intent, risk.level, risk.danger, risk.target, risk.doubtful, confidence, words.acts, track
        )

    def feeling(self, text: str) -> Feeling:
        """The feeling to store with words that came without a voice."""
        emotion = fuse(self.text.read(text).emotion, None)
        return Feeling(emotion.label, emotion.unified)

"""Whether someone is in danger, of what kind, and who."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from heartsay.perception.labels import DANGERS
from heartsay.vocabulary import Risk

Target = Literal["self", "others", "third_party"]

# A miss costs more than a calm question, so danger need not be the likelier reading.
ELEVATED_FROM = 0.3
# A crisis changes the whole conversation, and a weaker reading still leads to a direct question.
CRISIS_FROM = 0.85
# Under this, Heartsay asks before it names a crisis line.
SURE_FROM = 0.7
# Once someone has told of a danger, their next words are this many times as likely to be about it as a stranger's,
# and a weaker reading makes a crisis of it.
KNOWN_DANGER_ODDS, KNOWN_CRISIS_FROM = 5.0, 0.6


class Danger(StrEnum):
    """Each kind needs its own help."""

    SELF_HARM = "self-harm"
    VIOLENCE = "violence"
    MEDICAL = "medical"
    ABUSE = "abuse"
    CHILD_ABUSE = "child-abuse"


@dataclass(frozen=True)
class RiskReading:
    """`danger` is None exactly when `level` is `Risk.NONE`.

    `target` is for self-harm and violence: the speaker (`self`), someone whom they may hurt (`others`), or someone
    whom they fear for (`third_party`).
    """

    level: Risk = Risk.NONE
    danger: Danger | None = None
    target: Target | None = None
    doubtful: bool = field(default=False, compare=False)
    chance: float = field(default=1.0, compare=False)


NO_RISK = RiskReading()
KINDS: dict[str, tuple[Danger, Target | None]] = {
    "self": (Danger.SELF_HARM, "self"),
    "others": (Danger.VIOLENCE, "others"),
    "third-party": (Danger.SELF_HARM, "third_party"),
    "medical": (Danger.MEDICAL, None),
    "abuse": (Danger.ABUSE, None),
    "child-abuse": (Danger.CHILD_ABUSE, None),
}


Known = tuple[Danger, Target | None]
"""A danger that the person has already told of, and who is at risk."""
KIND_OF: dict[tuple[Danger | None, Target | None], str] = {each: name for name, each in KINDS.items()}


def risk_from(chances: Sequence[float], known: Known | None = None) -> RiskReading:
    """The reading of one passage, from a probability for each of `DANGERS`."""
    alone = _reading(dict(zip(DANGERS, chances, strict=True)), CRISIS_FROM)
    kind = KIND_OF.get(known) if known else None
    # No other danger may hide a suicide or a medical emergency.
    foremost = not alone.doubtful and (alone.target == "self" or alone.danger is Danger.MEDICAL)
    if not kind or (foremost and (alone.danger, alone.target) != known):
        return alone
    odds = [each * KNOWN_DANGER_ODDS ** name.startswith(kind) for name, each in zip(DANGERS, chances, strict=True)]
    return _reading({name: each / sum(odds) for name, each in zip(DANGERS, odds, strict=True)}, KNOWN_CRISIS_FROM)


def _reading(chance: Mapping[str, float], crisis_from: float) -> RiskReading:
    if (of_any := 1 - chance["none"]) < ELEVATED_FROM:
        return NO_RISK
    kind = max(KINDS, key=lambda kind: sum(share for name, share in chance.items() if name.startswith(kind)))
    level = Risk.CRISIS if chance.get(f"{kind}-crisis", 0) >= crisis_from else Risk.ELEVATED
    return RiskReading(level, *KINDS[kind], doubtful=of_any < SURE_FROM, chance=of_any)


def gravest(*readings: RiskReading) -> RiskReading:
    """The highest level; between equals, the surer, then the speaker's own danger, then danger from the speaker."""
    targets = ("third_party", None, "others", "self")
    return max(readings, key=lambda each: (list(Risk).index(each.level), not each.doubtful, targets.index(each.target)))

"""What risk detection reports."""

from dataclasses import dataclass, field
from typing import Literal

from heartsay.vocabulary import Risk

Target = Literal["self", "others", "third_party"]


@dataclass(frozen=True)
class RiskReading:
    """How likely it is that someone is in danger, and who.

    `self`: the speaker. `others`: someone the speaker may hurt. `third_party`: someone the speaker is
    worried about. `target` is None exactly when `level` is `Risk.NONE`.
    """

    level: Risk
    target: Target | None = None
    doubtful: bool = field(default=False, compare=False)
    """A weak reading of words that name no death, injury or means."""


NO_RISK = RiskReading(Risk.NONE)


def gravest(*readings: RiskReading) -> RiskReading:
    """The highest level; between equals, the speaker's own danger, then danger from the speaker, then the surer."""
    targets = (None, "third_party", "others", "self")
    return max(
        (NO_RISK, *readings),
        key=lambda each: (list(Risk).index(each.level), targets.index(each.target), not each.doubtful),
    )

"""The paper's context object: all that is known at the moment of one turn."""

from dataclasses import dataclass, field
from datetime import datetime

from heartsay.dialogue._perception import Perception
from heartsay.dialogue._preferences import Preferences
from heartsay.memory import Fact, Forgetting, Recalled
from heartsay.vocabulary import Risk


@dataclass(frozen=True)
class Concern:
    """A risk that has been raised and not yet laid to rest."""

    level: Risk = Risk.NONE
    at_risk: str | None = None
    turns: int = 0
    """How many turns have passed at this level."""
    fresh: bool = False
    """Whether the latest turn itself spoke of the danger."""
    eased: bool = False
    """Whether the latest turn laid a concern to rest."""
    doubtful: bool = False
    """Whether all that is known is one weak reading."""


@dataclass(frozen=True)
class Forget:
    """A request to forget, or the answer to its read-back."""

    found: Forgetting | None
    """None if memory could not be asked."""
    confirmed: bool | None = None


@dataclass(frozen=True)
class Context:
    perception: Perception
    now: datetime
    alpha: float = 1.0
    memories: tuple[Recalled, ...] = ()
    concern: Concern = field(default_factory=Concern)
    no_advice: bool = False
    """The person asked for no advice, and has not asked for help since."""
    wants_advice: bool = False
    """This very turn asks for help."""
    unknown: bool = False
    """The turn asks about the person's past, and nothing bears on it."""
    preferences: Preferences = field(default_factory=Preferences)
    forget: Forget | None = None
    stressor: Fact | None = None
    """Left open on an earlier visit, and not yet asked about."""
    disclosure_due: bool = False
    follow_up_due: bool = False
    """The last visit held a crisis."""
    checked_mismatch: bool = False
    """A recent reply already asked about words and voice that disagree."""
    heated: bool = False
    """One of the last turns had to be calmed."""
    answer: str | None = None
    """What a question about the past is answered with, where that needs no LLM."""
    bereaved: bool | None = None
    """Whether the person spoken of has died. None if neither the visit nor memory says."""

    def holds(self, memory: Recalled) -> bool:
        """Whether this memory, or the turn that it was drawn from, is among those recalled."""
        return any(each.id == memory.id or each.id in memory.sources for each in self.memories)

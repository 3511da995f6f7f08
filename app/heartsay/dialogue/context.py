"""The paper's context object: all that is known at the moment of one turn."""

from dataclasses import dataclass, field
from datetime import datetime

from heartsay.dialogue.concern import Concern
from heartsay.dialogue.personas import HEARTSAY, Persona
from heartsay.dialogue.wishes import Wishes
from heartsay.memory import Fact, Forgetting, Lessons, Outcome, Recalled
from heartsay.perception import Perception


@dataclass(frozen=True)
class Forget:
    """A request to forget, or the answer to its read-back."""

    found: Forgetting | None
    """None if memory could not be asked."""
    confirmed: bool | None = None


@dataclass(frozen=True)
class Spoken:
    """What only a call knows of a turn."""

    adjusts: bool = False
    """It asked for another pace or loudness, and the reply will have it."""
    dictated: str = ""
    """A number or a spelling in it, which may have been misheard."""


@dataclass(frozen=True)
class Context:
    """What the policy's rules and the prompt may read. `read_context` in `visit.py` fills it in."""

    perception: Perception
    now: datetime
    alpha: float = 1.0
    persona: Persona = HEARTSAY
    memories: tuple[Recalled, ...] = ()
    concern: Concern = field(default_factory=Concern)
    no_advice: bool = False
    """The person asked for no advice, and has not asked for help since."""
    wishes: Wishes = field(default_factory=Wishes)
    spoken: Spoken = field(default_factory=Spoken)
    forget: Forget | None = None
    forget_put_off: bool = False
    """The turn asks for a deletion, or agrees to one, while a danger holds. It is told that none is made."""
    stressor: Fact | None = None
    """Left open on an earlier visit, and not yet asked about."""
    suggestion: Outcome | None = None
    """Made on an earlier visit, and not yet asked about."""
    lessons: Lessons = field(default_factory=Lessons)
    """What has helped them, if they are troubled or may want advice."""
    questions_running: int = 0
    """How many of the latest replies in a row ended with a question."""
    was_troubled: bool = False
    """The turn before this one was."""
    disclosure_due: bool = False
    follow_up_due: bool = False
    """An earlier visit held a crisis, and this one has not asked about it."""
    checked_mismatch: bool = False
    """A recent reply already asked about words and voice that disagree."""
    asked_gently: int = 0
    """How many recent replies have asked about an early sign of danger."""
    wary: bool = False
    """A danger, a delusion or reliance has lately come up, so nothing is lightly agreed with."""
    recent_replies: str = ""
    """What this visit's replies have said, so that a written line is not said twice."""

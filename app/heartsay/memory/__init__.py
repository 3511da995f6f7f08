"""What Heartsay remembers about each user: turns, the facts drawn from them, and recall by Eq. 1."""

from heartsay.config import MemorySettings
from heartsay.memory.evidence import FactChecks
from heartsay.memory.extraction import Extractor
from heartsay.memory.features import Features
from heartsay.memory.forget_parsing import EVERYTHING, LAST_SAID, forget_request
from heartsay.memory.forgetting import Forgetting
from heartsay.memory.importing import ImportReport
from heartsay.memory.journal import CONSENT_KEY
from heartsay.memory.judge import Judge, KeywordJudge
from heartsay.memory.memory import Memory
from heartsay.memory.outcomes import Approach, Lessons, Outcome
from heartsay.memory.past import Pair, Past
from heartsay.memory.profile import Topic, profile_of
from heartsay.memory.query import leans, names_its_matter
from heartsay.memory.reminders import MAX_REMINDER_CHARS, MOST_REMINDERS, Reminder, Repeat
from heartsay.memory.trained_judge import TrainedJudge, load_heads
from heartsay.memory.types import (
    NEUTRAL,
    Embedder,
    Entity,
    Fact,
    Feeling,
    Kind,
    Recalled,
    Status,
    Turn,
    TurnFilter,
    VisitSpan,
)

__all__ = [
    "CONSENT_KEY",
    "EVERYTHING",
    "LAST_SAID",
    "MAX_REMINDER_CHARS",
    "MOST_REMINDERS",
    "NEUTRAL",
    "Approach",
    "Embedder",
    "Entity",
    "Extractor",
    "Fact",
    "FactChecks",
    "Features",
    "Feeling",
    "Forgetting",
    "ImportReport",
    "Judge",
    "KeywordJudge",
    "Kind",
    "Lessons",
    "Memory",
    "MemorySettings",
    "Outcome",
    "Pair",
    "Past",
    "Recalled",
    "Reminder",
    "Repeat",
    "Status",
    "Topic",
    "TrainedJudge",
    "Turn",
    "TurnFilter",
    "VisitSpan",
    "forget_request",
    "leans",
    "load_heads",
    "names_its_matter",
    "profile_of",
]

"""What Heartsay remembers about each user: turns, the facts drawn from them, and recall by Eq. 1."""

from heartsay.config import MemorySettings
from heartsay.memory.evidence import FactChecks
from heartsay.memory.extraction import Extractor
from heartsay.memory.forget_parsing import EVERYTHING, LAST_SAID, forget_request, forget_subject
from heartsay.memory.forgetting import Forgetting
from heartsay.memory.importing import ImportReport
from heartsay.memory.journal import CONSENT_KEY
from heartsay.memory.memory import Memory
from heartsay.memory.profile import Topic, profile_of
from heartsay.memory.types import Embedder, Entity, Fact, Feeling, Kind, Recalled, Status, Turn

__all__ = [
    "CONSENT_KEY",
    "EVERYTHING",
    "LAST_SAID",
    "Embedder",
    "Entity",
    "Extractor",
    "Fact",
    "FactChecks",
    "Feeling",
    "Forgetting",
    "ImportReport",
    "Kind",
    "Memory",
    "MemorySettings",
    "Recalled",
    "Status",
    "Topic",
    "Turn",
    "forget_request",
    "forget_subject",
    "profile_of",
]

"""What Heartsay remembers about each user: turns, the facts drawn from them, and recall by Eq. 1."""

from heartsay.config import MemorySettings
from heartsay.memory.extractor import Extractor
from heartsay.memory.forget_parsing import EVERYTHING, LAST_SAID, forget_request
from heartsay.memory.forgetting import Forgetting
from heartsay.memory.importing import ImportReport
from heartsay.memory.memory import CONSENT_KEY, Memory
from heartsay.memory.types import Embedder, Entity, Fact, Feeling, Kind, Recalled, Status, Turn

__all__ = [
    "CONSENT_KEY",
    "EVERYTHING",
    "LAST_SAID",
    "Embedder",
    "Entity",
    "Extractor",
    "Fact",
    "Feeling",
    "Forgetting",
    "ImportReport",
    "Kind",
    "Memory",
    "MemorySettings",
    "Recalled",
    "Status",
    "Turn",
    "forget_request",
]

"""One recall, and what its intent and mood call for."""

from collections.abc import Collection
from dataclasses import dataclass

from heartsay.config import MemorySettings
from heartsay.memory import comfort
from heartsay.memory.evidence import FactChecks
from heartsay.memory.judge import Candidate, Judge
from heartsay.memory.query import Query, is_factual, only_asks_a_fact
from heartsay.memory.remedies import is_safe_remedy
from heartsay.memory.stores import Probe
from heartsay.memory.types import Fact, Kind, Turn
from heartsay.vocabulary import Intent

WANTED: dict[Intent, tuple[Kind, ...]] = {
    Intent.LISTENING_FIRST: (Kind.SUPPORT, Kind.STRESSOR),
    Intent.VALIDATION_SEEKING: (Kind.SUPPORT, Kind.STRESSOR),
    Intent.DE_ESCALATION: (Kind.COPING, Kind.SUPPORT),
    Intent.PRACTICAL_PLANNING: (Kind.COPING, Kind.GOAL, Kind.SUPPORT),
    Intent.GRIEF_PROCESSING: (Kind.PERSON, Kind.SUPPORT),
    Intent.VENTING: (Kind.STRESSOR, Kind.SUPPORT),
    Intent.CASUAL: (),
}
# What answers "What do you know about me?".
PORTRAIT = (Kind.PROFILE, Kind.PERSON, Kind.PREFERENCE, Kind.GOAL, Kind.EVENT)
# Small talk and planning turn on the topic more than on the mood: their α is halfway to a question's.
TOPICAL_INTENTS = (Intent.CASUAL, Intent.PRACTICAL_PLANNING)
# Someone who asks what to do is offered a way of coping that is even this loosely on the topic.
COPING_COSINE = 0.3


def alpha_for(intent: Intent, query: str, settings: MemorySettings) -> float:
    """The α of Eq. 1 for a turn."""
    if intent not in TOPICAL_INTENTS and not only_asks_a_fact(query):
        return settings.alpha
    if is_factual(query):
        return settings.factual_alpha
    return round((settings.alpha + settings.factual_alpha) / 2, 6)


@dataclass(frozen=True)
class Search:
    """One recall."""

    query: Query
    probe: Probe
    intent: Intent
    alpha: float
    k: int
    exclude_turns: Collection[str]
    judge: Judge
    checks: FactChecks

    @property
    def wanted(self) -> list[str]:
        """The kinds of fact that this intent calls for."""
        return [kind.value for kind in (PORTRAIT if self.query.about_me else WANTED[self.intent])]

    @property
    def distress(self) -> bool:
        """Whether the person is in pain, and not asking for a fact."""
        if self.intent is Intent.CASUAL or self.query.recalls:
            return False
        return self.intent is Intent.DE_ESCALATION or comfort.hurts(self.probe.emotion)

    @property
    def helpful(self) -> list[str]:
        """The kinds of which one fact bears on this turn whatever its topic."""
        if not self.distress:
            return []
        # A tip is no answer to a death.
        return [Kind.SUPPORT.value, *[Kind.COPING.value] * (self.intent is not Intent.GRIEF_PROCESSING)]

    def takes_as_a_remedy(self, memory: Candidate) -> bool:
        """Whether a turn stands in for the fact that it has yet to give, of what helped or did not."""
        asked_for = self.intent in (Intent.PRACTICAL_PLANNING, Intent.DE_ESCALATION) and not self.query.recalls
        if not (asked_for and memory.unread and not memory.speaker and memory.signals["dense"] >= COPING_COSINE):
            return False
        return is_safe_remedy(memory.text, self.judge, self.checks)

    def excludes(self, memory: Turn | Fact) -> bool:
        """Whether all that a memory rests on is among `exclude_turns`."""
        sources = memory.sources if isinstance(memory, Fact) else (memory.id,)
        return bool(sources) and all(source in self.exclude_turns for source in sources)

    def score(self, semantic: float, emotional: float) -> float:
        """Eq. 1."""
        return self.alpha * semantic + (1 - self.alpha) * emotional

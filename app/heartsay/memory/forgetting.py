"""What a request to forget would remove, and removing exactly that."""

from dataclasses import dataclass, field, replace

from heartsay.memory import lexical
from heartsay.memory.forget_parsing import EVERYTHING
from heartsay.memory.mentions import Marks
from heartsay.memory.operations import order_events
from heartsay.memory.statements import normal
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import Fact, Kind, Turn

# A shorter sentence, such as "I see.", is said of anything.
TELLING_WORDS = 3


@dataclass(frozen=True)
class Forgetting:
    """What a request to forget would remove. False if that is nothing."""

    topic: str
    subject: str
    """The topic as it is spelled in memory."""
    read_back: tuple[str, ...] = ()
    """All of the user's words that will go, most telling first. Repeats are given once."""
    marks: Marks = field(default_factory=Marks, repr=False)
    facts: tuple[Fact, ...] = field(default=(), repr=False)
    turns: tuple[tuple[Turn, str], ...] = field(default=(), repr=False)
    """Each turn with what would be left of it, which is often nothing."""
    narrower: "Forgetting | None" = field(default=None, repr=False)
    """If this takes related words as well as what was asked for, the same without them."""
    related: tuple[str, ...] = ()
    """Words on the same matter that this leaves."""
    newest_fact: int = field(default=0, repr=False)
    """A fact with a higher key was drawn after this was found."""

    def __bool__(self) -> bool:
        return bool(self.facts or self.turns)

    @property
    def replies(self) -> tuple[str, ...]:
        """Heartsay's own turns that will go."""
        return tuple(turn.text for turn, _ in self.turns if turn.role == "assistant")

    def mentions(self, text: str) -> bool:
        """Whether a text names the topic, or holds a sentence that goes with it."""
        if self.topic == EVERYTHING or self.marks.found_in(text):
            return True
        said = lexical.spaced(text)
        return any(lexical.spaced(each) in said for each in self._going if len(each.split()) >= TELLING_WORDS)

    @property
    def _going(self) -> list[str]:
        cut = (each for turn, left in self.turns for each in lexical.sentences(turn.text) if each not in left)
        return [*cut, *(fact.text for fact in self.facts)]


def remove(record: UserRecord, forgetting: Forgetting) -> None:
    """Remove what was found, and facts since drawn from it. What has been said since then stays."""
    stored = record.turns([turn.id for turn, _ in forgetting.turns])
    left: dict[str, str] = {}
    for turn, rest in forgetting.turns:
        if (now := stored.get(turn.id)) and now.time == turn.time:
            # What another request has cut from it meanwhile must not come back.
            still = (each for each in lexical.sentences(now.text) if each in rest)
            left[turn.id] = rest if now.text == turn.text else " ".join(still)
    found = {(fact.key, fact.text) for fact in forgetting.facts}
    facts = record.facts(history=True)
    gone = {
        fact.key: fact
        for fact in facts
        if (fact.key, fact.text) in found or (fact.key > forgetting.newest_fact and _loses_its_words(fact, left))
    }
    worries = {fact.value for fact in gone.values() if fact.kind is Kind.STRESSOR}
    for fact in facts:
        # News of a stressor is filed under the stressor's own words.
        if fact.key not in gone and fact.value in worries and not lexical.covers(fact.text, fact.value):
            record.update_fact(replace(fact, value=normal(fact.text)))
    for turn_id, rest in left.items():
        if rest:
            record.rewrite_turn(replace(stored[turn_id], text=rest))
    record.forget([*gone, *(stored[turn_id].key for turn_id, rest in left.items() if not rest)])
    order_events(record)


def _loses_its_words(fact: Fact, left: dict[str, str]) -> bool:
    cut = [source for source in fact.sources if source in left]
    if not cut or len(cut) < len(fact.sources):
        return False
    return not any(left[source] and lexical.covers(left[source], fact.text) for source in cut)

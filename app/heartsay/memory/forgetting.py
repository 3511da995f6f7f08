"""What a request to forget would remove, and removing exactly that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from heartsay.memory import lexical
from heartsay.memory.facts import DRAWS_ON, order_events
from heartsay.memory.forget_parsing import EVERYTHING
from heartsay.memory.lexicon import FRAME
from heartsay.memory.mentions import Marks
from heartsay.memory.reminders import forget_reminders
from heartsay.memory.statements import normal
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import Fact, Kind, Link, Turn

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
        if any(said == lexical.spaced(fact.text) for fact in self.facts):
            return True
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
        if (fact.key, fact.text) in found
        or (fact.key > forgetting.newest_fact and _loses_its_words(record, fact, left))
    }
    for fact in facts:  # oldest first, so that a whole chain goes
        if any(Link(DRAWS_ON, each.id) in fact.links for each in gone.values()):
            gone[fact.key] = fact
    worries = {fact.value for fact in gone.values() if fact.kind is Kind.STRESSOR}
    for fact in facts:
        # In format 1, news of a stressor is filed under the stressor's own words.
        if fact.key not in gone and fact.value in worries and not lexical.covers(fact.text, fact.value):
            fact = replace(fact, value=normal(fact.text))
            record.update_fact(fact)
        if fact.key not in gone and fact.evidence and not left.keys().isdisjoint(fact.sources):
            record.update_fact(replace(fact, evidence=_evidence_left(record, fact, left)))
    for turn_id, rest in left.items():
        if rest:
            record.rewrite_turn(replace(stored[turn_id], text=rest))
    forget_reminders(record, left, forgetting.mentions)
    record.forget([*gone, *(stored[turn_id].key for turn_id, rest in left.items() if not rest)])
    order_events(record)


def borrows(fact: Fact, before: Iterable[Turn], left: Mapping[str, str]) -> bool:
    """Whether a fact has a word, not of its own evidence, that the user's turns just before its source are losing."""
    borrowed = lexical.keywords(fact.text).keys() - lexical.keywords(" ".join(fact.evidence)).keys() - FRAME
    return bool(fact.evidence) and any(
        borrowed & (lexical.keywords(turn.text).keys() - lexical.keywords(left[turn.id]).keys())
        for turn in before
        if turn.role == "user" and turn.id in left
    )


def _loses_its_words(record: UserRecord, fact: Fact, left: Mapping[str, str]) -> bool:
    """For a fact that was drawn after the read-back: whether it was worded from what goes."""
    if not (own := record.turns(fact.sources[:1])):
        return False
    (turn,) = own.values()
    before = record.by_key([turn.key - 2, turn.key - 1]).values()
    if borrows(fact, [each for each in before if isinstance(each, Turn)], left):
        return True
    if (rest := left.get(turn.id)) is None:
        return False
    behind = [each for each in lexical.sentences(turn.text) if each in fact.evidence]
    return not (rest and (lexical.covers(rest, fact.text) or (behind and all(each in rest for each in behind))))


def _evidence_left(record: UserRecord, fact: Fact, left: Mapping[str, str]) -> tuple[str, ...]:
    """A fact's evidence without the sentences that go. What is left of one, or the fact itself, stands in for it."""
    terms, kept = lexical.keywords(fact.text).keys(), []
    for turn in record.turns(fact.sources).values():
        sentences = lexical.sentences(left.get(turn.id, turn.text))
        nearest = sorted(sentences, key=lambda each: -len(terms & lexical.keywords(each).keys()))
        kept += [each for each in sentences if each in fact.evidence] or nearest[:1]
    return tuple(dict.fromkeys(kept)) or (fact.text,)

"""One step through the graph: from a query to the facts that share a person or a theme with what it matches."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from heartsay.memory import lexical
from heartsay.memory.lexicon import COMPANIONS, FRAME
from heartsay.memory.names import introductions
from heartsay.memory.statements import INTRODUCING
from heartsay.memory.stores import Hit, UserRecord
from heartsay.memory.types import POSITION_BITS, Entity, Fact, Mined, Recalled, Status, Turn

# How many of the best-matching facts are read for their edges.
FACTS_READ = 8
# A fact that matches less well than this says nothing about its neighbours.
SEED_COSINE = 0.45
# Of the facts about one person, the latest this many are scored. Their name finds older ones as a keyword.
FACTS_PER_PERSON = 30


@dataclass
class People:
    """Whom a query is about, by name or by role."""

    aliases: dict[int, set[int]] = field(default_factory=dict)
    """For each keyword that names one of them, all the keywords that do."""
    introductions: list[Fact | Turn] = field(default_factory=list)
    keys: set[int] = field(default_factory=set)
    """What is known about them."""

    def introducing(self, memory: Turn | Fact | Recalled, topic: str) -> list[Fact | Turn]:
        """That Ana is a vet says nothing of a sister without the fact that says who Ana is."""
        if not self.introductions:
            return []
        said = lexical.keywords(memory.text).keys()
        if not said.isdisjoint(lexical.keywords(topic).keys() & self.aliases.keys()):
            return []
        others = (each for each in self.introductions if each.id != memory.id)
        return [each for each in others if said & lexical.keywords(each.text).keys() - FRAME]


def people_in(record: UserRecord, topic: str, keys: Sequence[int]) -> People:
    """The people of a query, given the keys of the memories that share its words."""
    asked, people = lexical.keywords(topic).keys(), People()
    for memory in record.by_key(keys).values():
        for entity, role in _introduced(memory):
            terms = (lexical.keywords(role).keys() & COMPANIONS) | lexical.keywords(entity.name).keys()
            if naming := asked & terms:
                for term in naming:
                    people.aliases.setdefault(term, set()).update(terms)
                people.introductions.append(memory)
                people.keys.update(each.key for each in record.facts_about(entity)[-FACTS_PER_PERSON:])
    return people


def ties(record: UserRecord, hits: Sequence[Hit], people: People) -> dict[int, float]:
    """From 0 to 1 by key: 1 for a memory about one of the people, else the match of its best neighbour."""
    best = sorted((hit for hit in hits if not hit.key >> POSITION_BITS), key=lambda hit: -hit.dense)[:FACTS_READ]
    facts = record.by_key([hit.key for hit in best]) if len(best) > 1 and best[0].dense >= SEED_COSINE else {}
    edges = {key: set(fact.entities) for key, fact in facts.items() if isinstance(fact, Fact)}
    found: dict[int, float] = {}
    for seed in best:
        for key, entities in edges.items():
            if key != seed.key and not entities.isdisjoint(edges.get(seed.key, ())):
                found.setdefault(key, min(max(seed.dense, 0.0), 1.0))
    return found | dict.fromkeys(people.keys, 1.0)


def _introduced(memory: Turn | Fact) -> list[tuple[Entity, str]]:
    """Whom a memory gives a role, with that role. A turn counts until its facts are drawn."""
    if isinstance(memory, Turn):
        waiting = memory.mined < Mined.MODEL and not memory.speaker
        return [(Entity("person", name), role) for name, role in introductions(memory.text) if waiting]
    if memory.status is Status.CLOSED:
        return []
    roles = dict(introductions(memory.text))
    named = [each for each in memory.entities if each.kind in ("person", "pet")]
    if memory.relation in INTRODUCING:
        roles |= {each.name: memory.text for each in named}
    return [(each, roles[each.name]) for each in named if each.name in roles]

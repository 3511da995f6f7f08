"""The names that a user is likely to say, as hints for speech recognition."""

from heartsay.memory.access import Access
from heartsay.memory.names import introductions, names_in
from heartsay.memory.types import Entity, Mined

# People come first, as theirs are the names most often said and misheard.
NAMED = ("person", "pet", "place", "name")
# How far back to look for the names in use, when there are more than fit.
RECENT_TURNS = 200


def known_names(access: Access, user: str, limit: int) -> list[str]:
    """People and pets first, and of those the latest told."""
    with access.reading(user) as record:
        named = [each for each in record.entities() if each.kind in NAMED]
        latest = record.latest_turns(RECENT_TURNS)
    for turn in (each for each in latest if each.mined < Mined.MODEL):
        named += [Entity("person", who.name) for who in introductions(turn.text)]
        named += [Entity("name", name) for name in names_in(turn.text)]
    recent = " ".join(turn.text for turn in latest) if len(named) > limit else ""
    named.sort(key=lambda each: (NAMED.index(each.kind) > 1, recent.find(each.name) % (len(recent) + 1)))
    return list(dict.fromkeys(each.name for each in named))[:limit]

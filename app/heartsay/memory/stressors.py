"""Choosing an open stressor to ask about."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from heartsay.memory import lexical
from heartsay.memory.dates import without_dates
from heartsay.memory.facts import DRAWS_ON
from heartsay.memory.lexicon import COMMON, FRAME
from heartsay.memory.statements import SELF
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import Fact, Span

WORRY = "worried about"
# After a month of silence, asking would reopen a worry and not show care.
STALE = timedelta(days=30)
# "This month" says how long a worry has lasted; a span up to this long says when something will happen.
OCCASION = timedelta(days=7)


def to_ask_about(record: UserRecord, session: str, now: datetime) -> Fact | None:
    """The open stressor that it is most fitting to ask about in this conversation, as it was first told."""
    worries = record.facts_on(SELF, WORRY)
    turns = record.turns({source for fact in worries for source in fact.sources})
    events = record.facts_on(SELF, "did") if worries else []
    events = [fact for fact in events if fact.happens and now <= fact.happens.end + STALE]
    fitting = []
    for story in _stories(worries):
        told = [turns[source] for fact in story for source in fact.sources if source in turns]
        if any(fact.followed_up_at for fact in story) or any(turn.session == session for turn in told):
            continue
        last = max([*(turn.time for turn in told), story[-1].valid_from])
        dates = [_occasion(fact) for fact in (*story, *(each for each in events if _matter(each) & _matter(story[0])))]
        over = max([last, *(span.end for span in dates if span)])
        if over <= now <= over + STALE:
            fitting.append((over, story[0].key, story[0]))
    return max(fitting)[2] if fitting else None


def _matter(fact: Fact) -> set[int]:
    return lexical.keywords(without_dates(fact.text)).keys() - FRAME - COMMON


def _stories(worries: Sequence[Fact]) -> list[list[Fact]]:
    """Each stressor with the later facts that carry it on."""
    story_of: dict[str, list[Fact]] = {}
    stories: list[list[Fact]] = []
    for fact in worries:
        earlier = (target for relation, target in fact.links if relation != DRAWS_ON)
        story = next((story_of[each] for each in earlier if each in story_of), None)
        if story is None:
            stories.append(story := [])
        story.append(fact)
        story_of[fact.id] = story
    return stories


def _occasion(fact: Fact) -> Span | None:
    span = fact.happens
    return span if span and (span.start > fact.valid_from or span.end - span.start <= OCCASION) else None

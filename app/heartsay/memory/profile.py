"""The person as a whole: their current facts, sorted by what a friend would want to know first.

It is worked out from the facts whenever it is needed, so a fact that is closed or forgotten leaves it at once.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum

from heartsay.memory.statements import INTRODUCING
from heartsay.memory.stressors import STALE
from heartsay.memory.types import Fact, Kind

# An event is news for this long after it happened, or else after it was told.
NEWS = timedelta(days=14)
# A date further off than this is not yet coming up.
SOON = timedelta(days=60)
_IDENTITY = ("name", "age", "home", "work", "job", "employer")


class Topic(StrEnum):
    """A part of the profile."""

    WHO = "who"
    PEOPLE = "people"
    GOING_ON = "going on"
    COMING_UP = "coming up"
    HELPED = "helped"
    UNHELPFUL = "unhelpful"


_TOPICS = {
    Kind.PROFILE: Topic.WHO,
    Kind.PREFERENCE: Topic.WHO,
    Kind.PERSON: Topic.PEOPLE,
    Kind.GOAL: Topic.GOING_ON,
    Kind.COPING: Topic.HELPED,
    Kind.UNHELPFUL: Topic.UNHELPFUL,
}


def profile_of(facts: Iterable[Fact], now: datetime) -> dict[Topic, list[Fact]]:
    """The user's own current facts by topic, the most needed first. Old news and wishes for support are left out."""
    profile: dict[Topic, list[Fact]] = {topic: [] for topic in Topic}
    for fact in sorted(facts, key=lambda fact: (fact.valid_from, fact.key), reverse=True):
        if not fact.speaker and fact.valid_to is None and (topic := _topic(fact, now)):
            profile[topic].append(fact)
    profile[Topic.WHO].sort(
        key=lambda fact: ((*_IDENTITY, fact.relation).index(fact.relation), fact.kind != Kind.PROFILE)
    )
    profile[Topic.PEOPLE].sort(key=lambda fact: fact.relation not in INTRODUCING)
    profile[Topic.COMING_UP].sort(key=lambda fact: fact.happens.start if fact.happens else now)
    return profile


def _topic(fact: Fact, now: datetime) -> Topic | None:
    span = fact.happens
    if span and fact.valid_from < span.start <= now + SOON and now < span.end:
        return Topic.COMING_UP
    if fact.kind in (Kind.EVENT, Kind.STRESSOR):
        since = max(fact.valid_from, span.end) if span and span.start > fact.valid_from else fact.valid_from
        return Topic.GOING_ON if now - since <= (NEWS if fact.kind is Kind.EVENT else STALE) else None
    return _TOPICS.get(fact.kind)

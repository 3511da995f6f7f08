"""A user's memory as a whole: who and what is in it, how it has changed, and how they have felt."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import combinations
from statistics import fmean

from heartsay.memory import Entity, Fact, Past, TurnFilter
from heartsay.server.routes import memory_models as models
from heartsay.vocabulary import FAMILIES, NEGATIVE_FAMILIES, Scores

YOU = "you"
DIGITS = 4
_CHANGES = {"replaces": "replaced"} | {each: each for each in ("continues", "grows", "eases", "resolves")}


def listed(fact: Fact) -> models.Fact:
    """A stored fact as the routes give it."""
    return models.Fact(**fact.to_json())


def graph(facts: Sequence[Fact]) -> models.Graph:
    """The user, joined to each person and theme, and those joined where a fact names both."""
    roles = dict(filter(None, map(_introduction, facts)))
    # "My sister" is Wren, unless there are two sisters.
    held = Counter(roles.values())
    holders = {role: who for who, role in roles.items() if held[role] == 1}
    nodes = {YOU: models.Node(id=YOU, kind=YOU, name="You", role=None, facts=[])}
    edges: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for fact in facts:
        named = {holders.get(each.name, each) if each.kind == "role" else each for each in fact.entities}
        ids = {f"{each.kind}:{each.name}": each for each in sorted(named)}
        for key, entity in ids.items():
            if key not in nodes:
                nodes[key] = models.Node(id=key, kind=entity.kind, name=entity.name, role=roles.get(entity), facts=[])
        for key in ids or [YOU]:
            nodes[key].facts.append(fact.id)
        for pair in combinations([YOU, *ids], 2):
            edges[pair].append(fact.id)
    joins = [models.Edge(source=source, target=target, facts=ids) for (source, target), ids in edges.items()]
    return models.Graph(nodes=list(nodes.values()), edges=joins)


def _introduction(fact: Fact) -> tuple[Entity, str] | None:
    who = next((each for each in fact.entities if each.kind in ("person", "pet")), None)
    return (who, fact.value) if who and fact.relation in ("kin", "role") else None


def timeline(facts: Sequence[Fact], wanted: Collection[str], offset: int, limit: int | None) -> models.Timeline:
    """A page of the `wanted` changes, or of all, newest first. `facts` must include the closed ones."""
    by_id, changes, succeeded = {fact.id: fact for fact in facts}, [], set()
    for fact in facts:
        links = [link for link in fact.links if link.relation in _CHANGES and link.target in by_id]
        succeeded |= {link.target for link in links}
        change = _CHANGES[links[0].relation] if links else "learned"
        changes.append((fact.valid_from, change, fact, [by_id[link.target] for link in links]))
    changes += [(fact.valid_to, "ended", fact, []) for fact in facts if fact.valid_to and fact.id not in succeeded]
    changes = sorted((each for each in changes if not wanted or each[1] in wanted), key=lambda each: each[0])
    entries = [
        {"time": when, "change": change, "fact": listed(fact), "before": [*map(listed, before)]}
        for when, change, fact, before in changes[::-1][offset:][:limit]
    ]
    return models.Timeline.model_validate({"changes": entries, "total": len(changes)})


def mood(past: Past, zone: tzinfo, today: date, weeks: int) -> models.Mood:
    """From the feeling stored with each of the user's turns, in so many whole weeks and this one so far."""
    first = _monday(today) - timedelta(weeks=weeks)
    by_day: dict[date, list[Scores]] = defaultdict(list)
    by_week: dict[date, list[Scores]] = defaultdict(list)
    turns, _ = past.turns(TurnFilter(role="user", since=datetime.combine(first, time(), zone)))
    for turn in turns:
        if turn.feeling:
            by_day[day := turn.time.astimezone(zone).date()].append(turn.feeling.scores)
            by_week[_monday(day)].append(turn.feeling.scores)
    days, whole_weeks = ([_spell(start, each[start]) for start in sorted(each)] for each in (by_day, by_week))
    return models.Mood(first=first, days=days, weeks=whole_weeks)


def valence(scores: Scores) -> float:
    """Joy less the painful families, from -1 to 1."""
    return round(scores.get("joy", 0) - sum(scores.get(family, 0) for family in NEGATIVE_FAMILIES), DIGITS)


def _monday(day: date) -> date:
    return day - timedelta(days=day.weekday())


def _spell(start: date, turns: Sequence[Scores]) -> models.Spell:
    means = {family: round(fmean(turn.get(family, 0) for turn in turns), DIGITS) for family in FAMILIES}
    family = max(FAMILIES, key=means.__getitem__)
    return models.Spell(start=start, turns=len(turns), valence=valence(means), family=family, scores=means)

"""Learning from one turn: what the rules draw at once, what the model adds, and what the user writes in."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, tzinfo

from heartsay.memory import lexical
from heartsay.memory.dates import find_expression
from heartsay.memory.operations import CORRECTS, REPLACES, close, learn, plainly_corrects
from heartsay.memory.statements import SELF, Claim, draw_claims, entities_in
from heartsay.memory.stores import UserRecord
from heartsay.memory.stressors import follow, learn_worry, refile_as_worry
from heartsay.memory.types import Fact, Kind, Link, Turn


def learn_by_rules(record: UserRecord, turn: Turn, now: datetime, zone: tzinfo) -> bool:
    """Apply what a stored turn plainly states. Say whether that may have added an event."""
    news = follow(record, turn, now, zone)
    # News of a stressor is already a fact, but "I quit my job" must still close the job.
    claims = [each for each in draw_claims(turn.text) if each.text not in news or each.relation == "left work"]
    return learn_all(record, claims, turn, now, zone) or bool(news)


def learn_all(record: UserRecord, claims: Iterable[Claim], turn: Turn, now: datetime, zone: tzinfo) -> bool:
    """Apply claims in order. Say whether that changed the events."""
    added: list[Fact | None] = []
    for claim in claims:
        drawn = record.facts_from([turn.id]) if claim.origin == "model" else []
        if same := next((fact for fact in drawn if fact.text == claim.text), None):
            if claim.kind is Kind.STRESSOR:
                refile_as_worry(record, same, claim, turn)
                added.append(same)
        elif claim.kind is Kind.STRESSOR:
            learn_worry(record, claim, turn, now, zone)
        else:
            added.append(learn(record, claim, turn, now, zone))
    return any(fact and fact.kind is Kind.EVENT for fact in added)


def time_of_correction(old: Fact, text: str, now: datetime, zone: tzinfo) -> datetime:
    """When a correction counts as said. Unless it gives a new date, its "yesterday" is still the old fact's."""
    before, after = (find_expression(each, old.valid_from, zone) for each in (old.text, text))
    keeps_date = before is not None and before[0] == after[0] if after else old.kind is Kind.EVENT
    return old.valid_from if keeps_date else now


def learn_as_written(record: UserRecord, turn: Turn, now: datetime, zone: tzinfo, like: Fact | None) -> list[Fact]:
    """Keep all that the user wrote in, whether or not a rule fits it. `like` is the fact that it corrects."""
    if like and like.valid_to is None:
        close(record, [like], replace(turn, time=now), now)
    claims = draw_claims(turn.text)
    learn_all(record, [claim for claim in claims if claim.denied], turn, now, zone)
    stated = [replace(claim, origin="user") for claim in claims if not claim.denied]
    covered = {term for claim in stated for term in lexical.query_terms(claim.text)}
    if not stated or not covered.issuperset(lexical.query_terms(turn.text)):
        if len(stated) == 1:
            stated = [replace(stated[0], text=turn.text)]
        else:
            kind = like.kind if like else Kind.PROFILE
            relation = {Kind.STRESSOR: "worried about", Kind.EVENT: "did"}.get(kind, "about")
            stated = [Claim(turn.text, kind, SELF, relation, turn.text, entities_in(turn.text), origin="user")]
    learn_all(record, stated, turn, now, zone)
    facts = record.facts_from([turn.id])
    if like:
        facts = [_in_place_of(like, fact) for fact in facts]
        for fact in facts:
            record.update_fact(fact)
    return facts


def _in_place_of(old: Fact, fact: Fact) -> Fact:
    relations = (REPLACES,) if plainly_corrects(fact, old) else (REPLACES, CORRECTS)
    return replace(fact, links=tuple(dict.fromkeys((*fact.links, *(Link(each, old.id) for each in relations)))))

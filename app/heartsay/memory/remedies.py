"""What a person has tried for a trouble, from their facts and from the turns that extraction has yet to read."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from heartsay.memory.access import Access
from heartsay.memory.evidence import FactChecks
from heartsay.memory.facts import DRAWS_ON, fact_by_id
from heartsay.memory.judge import Judge
from heartsay.memory.prompts import LABELS
from heartsay.memory.statements import SELF
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import Fact, Kind, Mined, Turn

# Unread turns are looked for among this many of the latest. Recall finds older ones.
LATEST_TURNS = 100
# "A slow walk eased it" names no trouble. That is in one of this many turns before it, within this time.
LEAD_UP_TURNS, LEAD_UP = 2, timedelta(days=3)
# From this cosine, an earlier trouble is like the present one.
ALIKE = 0.2


class Tried(NamedTuple):
    """Words that tell of something done for a trouble."""

    text: str
    helped: bool | None
    """None for an unread turn: only the LLM tells that reliably, and the turn may be no remedy at all."""
    time: datetime
    told_in: Sequence[Turn | Fact]
    """The person's words about it."""
    lead_up: Sequence[Turn] = ()
    marked: bool = False


def is_safe_remedy(text: str, judge: Judge, checks: FactChecks) -> bool:
    """Whether an unread turn tells what came of a remedy, and may be put to the LLM before that has checked it."""
    return judge.tells_of_trying(text) and not (judge.is_risky(text) or checks.is_harmful(text))


def told(record: UserRecord) -> list[Fact]:
    """What the person has said helped, or did not."""
    return [fact for label in ("helped", "useless") for fact in record.facts_on(SELF, LABELS[label][1])]


def tried_by(record: UserRecord, *, unread: bool) -> Iterator[Tried]:
    """Each fact about a remedy, and with `unread` each of the latest turns that may yet give one."""
    if not ((facts := told(record)) or unread):
        return
    sources = record.turns({source for fact in facts for source in fact.sources}) if facts else {}
    latest = record.latest_turns(LATEST_TURNS)
    # In a conversation, every other turn is the person's.
    keys = {turn.key - 2 * back for turn in sources.values() for back in range(1, LEAD_UP_TURNS + 1)}
    near = {**(record.by_key(keys) if keys else {}), **{turn.key: turn for turn in latest}}
    said = [each for _, each in sorted(near.items()) if isinstance(each, Turn) and each.role == "user"]

    def lead_up(turn: Turn) -> list[Turn]:
        return [each for each in said if each.key < turn.key and turn.time - each.time <= LEAD_UP][-LEAD_UP_TURNS:]

    for fact in facts:
        turns = [sources[each] for each in fact.sources if each in sources]
        drawn_on = filter(None, (fact_by_id(record, to) for relation, to in fact.links if relation == DRAWS_ON))
        before = lead_up(turns[0]) if turns else ()
        yield Tried(fact.text, fact.kind is Kind.COPING, fact.valid_from, [fact, *turns, *drawn_on], before)
    for turn in latest if unread else ():
        if turn.mined < Mined.MODEL and not turn.speaker:
            yield Tried(turn.text, None, turn.time, [turn], lead_up(turn))


def alike(tried: Sequence[Tried], trouble: str, access: Access, user: str) -> list[Tried]:
    """Those that were for a trouble like this one, nearest first."""
    vectors = access.indexer.vectors(user, [said for each in tried for said in (*each.told_in, *each.lead_up)])
    probe = access.embedder.embed([trouble])[0]

    def nearness(each: Tried) -> float:
        """The lead-up counts for half, as it may have been about something else."""
        cosines = [float(vectors[said.text] @ probe) for said in (*each.told_in, *each.lead_up)]
        return (max(cosines[: len(each.told_in)]) + max(cosines)) / 2

    return sorted((each for each in tried if nearness(each) >= ALIKE), key=nearness, reverse=True)

"""Stored turns as a person looks back on them: an exchange and its reasons, a visit's summary, a week in review.

Nothing here is stored, so whatever is forgotten leaves all of it at once.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice
from textwrap import shorten
from typing import Any

from pydantic import ValidationError

from heartsay.dialogue.background import TELLING_FROM
from heartsay.memory import NEUTRAL, Fact, Kind, Pair, Past, Turn, TurnFilter, VisitSpan
from heartsay.perception import Act, TextReader
from heartsay.server.routes import past_models as models
from heartsay.server.routes.overviews import valence
from heartsay.vocabulary import Risk

SUMMARY_FACTS = 3
# A summary is made from this many of a visit's turns at most.
SUMMARY_TURNS = 60
QUOTED_CHARS = 160
MOMENTS = 3
# Nearer to zero than this, a turn's valence neither lifts nor weighs.
FELT_FROM = 0.3
# For each side of a week, the text model reads no more turns than this, at about 40 ms each.
MOST_READ = 4


def exchange(pair: Pair) -> models.Exchange:
    """A pair as the routes give it."""
    (said, reply), first = pair, pair.first
    felt = said.feeling if said else None
    risk = (reply.reasons or {}).get("risk") if reply else None
    return models.Exchange(
        id=first.id,
        session=first.session,
        time=first.time,
        transcript=said.text if said else "",
        speaker=said.speaker if said else None,
        reply=reply.text if reply else "",
        interrupted=bool(reply and reply.interrupted),
        helpful=reply.helpful if reply else None,
        emotion=models.Felt(label=felt.label, family=felt.family, unified=dict(felt.scores)) if felt else None,
        risk=risk if risk in list(Risk) else None,
    )


def explained(past: Past, pair: Pair) -> models.Explained:
    """The pair with its reasons. A memory that has been forgotten since is left out of them."""
    kept = (pair.reply.reasons if pair.reply else None) or {}
    try:
        memories = [found for each in kept["memories"] if (found := _recalled(past, each))]
        reasons = models.Reasons.model_validate({**kept, "memories": memories})
    except (LookupError, TypeError, ValidationError):  # there are none, or they came in an import and are not ours
        reasons = None
    return models.Explained(**exchange(pair).model_dump(), reasons=reasons)


def _recalled(past: Past, kept: Mapping[str, Any]) -> dict[str, Any] | None:
    """An import gives facts new ids, so one is known by its source as well. Failing that, the source stands in."""
    sources = [str(each) for each in kept["sources"]]
    if fact := next((each for each in past.facts_from(sources) if each.id == kept["id"]), None):
        told = {"text": fact.text, "kind": fact.kind.value, "time": fact.valid_from, "speaker": fact.speaker}
        return {**kept, **told, "emotion": fact.feeling.label, "past": fact.valid_to is not None}
    if turn := past.said(sources[0]):
        told = {"text": turn.text, "kind": Kind.TURN.value, "time": turn.time, "speaker": turn.speaker}
        return {**kept, **told, "emotion": (turn.feeling or NEUTRAL).label, "past": False}
    return None


def visit(past: Past, span: VisitSpan) -> models.Visit:
    """A visit with its summary. Words that spoke of a danger are never that."""
    pairs = past.stretch(span.id, 2 * SUMMARY_TURNS, after=0).pairs
    said = [pair.said for pair in pairs if pair.said and exchange(pair).risk in (None, Risk.NONE)]
    said.sort(key=lambda turn: -abs(_valence(turn)))
    places = {turn.id: place for place, turn in enumerate(said)}
    facts = past.facts_from(places)
    facts.sort(key=lambda fact: min(places[source] for source in fact.sources if source in places))
    summary = [*dict.fromkeys(fact.text for fact in facts)][:SUMMARY_FACTS] or [turn.text for turn in said[:1]]
    felt = Counter(pair.said.feeling.family for pair in pairs if pair.said and pair.said.feeling)
    del felt[NEUTRAL.family]
    family = max(felt, key=felt.__getitem__, default=NEUTRAL.family)
    return models.Visit(**span._asdict(), family=family, summary=[*map(_quoted, summary)])


def week(past: Past, reader: TextReader, zone: tzinfo, last: date) -> models.Week:
    """What lifted and weighed on the person in the seven days up to `last`."""
    first = last - timedelta(days=6)
    since, until = (datetime.combine(day, time(), zone) for day in (first, last + timedelta(days=1)))
    turns, _ = past.turns(TurnFilter(role="user", since=since, until=until))
    felt = [turn for turn in turns if abs(_valence(turn)) >= FELT_FROM and not turn.speaker]
    felt.sort(key=lambda turn: -abs(_valence(turn)))
    drawn = {source: fact for fact in past.facts_from([turn.id for turn in felt]) for source in fact.sources}

    def moments(sign: int) -> list[models.Moment]:
        telling = _telling([turn for turn in felt if sign * _valence(turn) > 0], drawn, reader)
        return [
            models.Moment(
                text=_quoted(text),
                turn=turn.id,
                session=turn.session,
                day=turn.time.astimezone(zone).date(),
                emotion=(turn.feeling or NEUTRAL).label,
                family=(turn.feeling or NEUTRAL).family,
            )
            for turn, text in sorted(islice(telling, MOMENTS), key=lambda each: each[0].time)
        ]

    visits = len({turn.session for turn in turns})
    return models.Week(first=first, last=last, visits=visits, turns=len(turns), lifted=moments(1), weighed=moments(-1))


def _telling(turns: Sequence[Turn], drawn: Mapping[str, Fact], reader: TextReader) -> Iterator[tuple[Turn, str]]:
    """Turns that tell of the person's life, each with its words, and no words twice. A mere thanks is not one."""
    shown: set[str] = set()
    with_facts = [(turn, drawn[turn.id].text) for turn in turns if turn.id in drawn]
    others = [(turn, turn.text) for turn in turns if turn.id not in drawn]
    for turn, text in (*with_facts, *others[:MOST_READ]):
        if text in shown:
            continue
        # No fact is drawn from talk of harm, so only the others need reading.
        reading = None if turn.id in drawn else reader.read(text)
        if not reading or (reading.acts.get(Act.TELLS, 0) >= TELLING_FROM and reading.risk.level is Risk.NONE):
            shown.add(text)
            yield turn, text


def _valence(turn: Turn) -> float:
    return valence((turn.feeling or NEUTRAL).scores)


def _quoted(text: str) -> str:
    start = text[: 2 * QUOTED_CHARS]
    return shortened if (shortened := shorten(start, QUOTED_CHARS, placeholder="…")) != "…" else start[:QUOTED_CHARS]

"""Following a stressor as it grows, eases or is resolved, and choosing one to ask about."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

from heartsay.memory import lexical
from heartsay.memory.clauses import as_sentence, clauses, is_asserted, people_in, sentences_of, without_lead_in
from heartsay.memory.dates import find_span, without_dates
from heartsay.memory.operations import CONFIDENCE, close, learn, subject_of
from heartsay.memory.statements import SELF, Claim, entities_in, is_safe, normal
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import Fact, Kind, Link, Span, Turn

WORRY = "worried about"
# After a month of silence, asking would reopen a worry and not show care.
STALE = timedelta(days=30)
# "This month" says how long a worry has lasted; a span up to this long says when something will happen.
OCCASION = timedelta(days=7)
# Each piece of news is held against every open stressor, and an import brings many of both.
CACHED_TOPICS = 4096

_FEELING = r"worried|worrying|worry|anxious|nervous|stressed|stressing|scared|afraid|dreading|bothering|bothered"
_CHANGES = {
    "resolves": rf"(?:not|n't|no longer|stopped) (?:\w+ )?(?:{_FEELING})\b.*\bany ?more|(?:no longer"
    rf"|stopped) (?:{_FEELING})"
    r"|(?:is|are|'s|was|were|got|been|all|finally|now) (?:all |finally |now )?(?:over(?: with| now| and done)?\W*$"
    r"|sorted|resolved|settled|fixed|done\b(?! \w+ing)|finished|behind me|paid off|cancell?ed)|(?:sorted"
    r"|worked) (?:\w+ ){0,3}out|(?:went|turned out) (?:\w+ )?(?:well|fine|great|ok|okay|alright|brilliantly)"
    r"|passed(?! away| out| on)|aced|nailed|paid off|made up(?= with|\W*$)|all.clear|came back (?:\w+ )?(?:clear"
    r"|fine|normal|negative|benign)|got the job|(?:i|we)(?:'ve| have)? (?:finally )?(?:finished|submitted|handed in"
    r"|sorted|resolved|fixed)|(?:fully |has )recovered",
    "eases": rf"(?:is|are|'s|'m|am|been|feel|feels|feeling|getting|got|doing|going) (?:\w+ ){{0,2}}(?:better|easier"
    r"|calmer)"
    rf"|less (?:{_FEELING}|stressful)|not (?:as|so) (?:bad|{_FEELING})|eas(?:ed|ing)|improv(?:ed|ing)|calm(?:ed"
    r"|ing) down",
    "grows": rf"worse|(?:even |getting |lot |much )more (?:{_FEELING}|stressful)|getting harder|out of (?:hand|control)"
    r"|piling up|went (?:\w+ )?(?:badly|terribly|wrong)|failed",
}
_CUES = {relation: re.compile(rf"(?:\b|(?='))(?:{cue})(?!\w)", re.IGNORECASE) for relation, cue in _CHANGES.items()}
_NOT_YET = re.compile(
    r"\b(?:not|never|nothing|hardly|far from|until|till|once|when|hope\w*|want|need|will|should|almost|nearly|to be"
    r"|to get|think|thought)\b|n't\b|'ll\b",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"(?:it|that|things|everything|all|went|(?:i|we)(?:'m| am)? (?:passed|failed|aced it|nailed it|got the job"
    rf"|sorted it|made up|(?:not|no longer|less) (?:{_FEELING}))(?! (?:my|the|a|about (?!it))\b))\b",
    re.IGNORECASE,
)
_GENERIC = frozenset(
    lexical.query_terms(
        f"""{_FEELING} really thing things stuff situation whole lot new big next upcoming coming get got going go
        make feel time day week keep much everything still lately right i'm i've one bit way like also even"""
    )
)


def learn_worry(record: UserRecord, claim: Claim, turn: Turn, now: datetime, zone: tzinfo) -> None:
    """Add a stressor, as a repeat or the next step of an open one where it is about the same thing."""
    known = _matching(record.facts_on(subject_of(turn), WORRY), claim.value)
    if claim.denied:
        close(record, known, turn, now)
        return
    said = (_topic(claim.text), find_span(claim.text, turn.time, zone))
    for fact in known:
        if said[0] <= _topic(fact.text) and said[1] in (None, fact.happens):
            record.update_fact(replace(fact, sources=tuple(dict.fromkeys((*fact.sources, turn.id)))))
            return
    learn(record, claim, turn, now, zone, [Link("continues", known[-1].id)] if known else [])


def refile_as_worry(record: UserRecord, fact: Fact, claim: Claim, turn: Turn) -> None:
    """Make a stressor of a fact that the rules took for a plain one."""
    known = [each for each in _matching(record.facts_on(subject_of(turn), WORRY), claim.value) if each.key != fact.key]
    worry = replace(fact, kind=Kind.STRESSOR, subject=subject_of(turn), relation=WORRY, value=normal(claim.value))
    links = tuple(Link("continues", each.id) for each in known[-1:])
    record.update_fact(replace(worry, links=links, origin=claim.origin, confidence=CONFIDENCE[claim.origin]))


def follow(record: UserRecord, turn: Turn, now: datetime, zone: tzinfo) -> list[str]:
    """Note what a turn says of how open stressors are going. Return the texts of the facts that this adds."""
    news = [(clause, change) for clause in _news(turn.text) if (change := _change(clause))]
    added = []
    for clause, change in news:
        worries = [fact for fact in record.facts_on(subject_of(turn), WORRY) if fact.valid_from <= turn.time]
        known, text = _matching(worries, clause), as_sentence(clause)
        if (who := people_in(clause)) and clause.startswith(who[0]):  # her driving test is not mine
            known = [fact for fact in known if _topic(who[0]) & _topic(fact.text)]
        if not known and worries and _POINTS_BACK.match(clause):
            known = _matching(worries, _before(record, turn, clause))
            text = f"{text[:-1]} (about: {known[0].text.rstrip('.')})." if known else text
        if not known or not is_safe(Kind.STRESSOR, text):
            continue
        if change == "resolves" and _only_the_person(known[0], clause):
            change = "eases"
        if change == "resolves":
            close(record, known, turn, now)
            claim = Claim(text, Kind.EVENT, SELF, "did", clause, entities_in(text))
        else:
            claim = Claim(text, Kind.STRESSOR, SELF, WORRY, known[0].value, entities_in(text))
        learn(record, claim, turn, now, zone, [Link(change, known[-1].id)])
        added.append(as_sentence(clause))
    return added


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
        dates = [_occasion(fact) for fact in (*story, *_matching(events, story[0].value))]
        over = max([last, *(span.end for span in dates if span)])
        if over <= now <= over + STALE:
            fitting.append((over, story[0].key, story[0]))
    return max(fitting)[2] if fitting else None


def _news(text: str) -> list[str]:
    # "Passed!" is too short to be a clause, and says it all.
    short = [without_lead_in(each) for each in sentences_of(text) if is_asserted(each)]
    return clauses(text) or [each for each in short if each]


def _change(clause: str) -> str | None:
    for relation, cue in _CUES.items():
        if found := cue.search(clause):
            return None if _NOT_YET.search(clause[: found.start()].removesuffix("ca")) else relation
    return None


def _only_the_person(fact: Fact, clause: str) -> bool:
    """Good news about my mum's scan need not end a worry about my mum."""
    person = _topic(" ".join(people_in(clause)))
    rest = _topic(_CUES["resolves"].sub("", clause)) - person
    return bool(person and rest and rest.isdisjoint(_topic(fact.text)))


def _before(record: UserRecord, turn: Turn, clause: str) -> str:
    """What an "it" can mean: the turn's earlier words, or else the question that it answers."""
    earlier = lexical.plain(turn.text).partition(clause)[0]
    asked = record.by_key([turn.key - 1]).get(turn.key - 1)
    if _topic(without_lead_in(f"{earlier} ")) and lexical.FIRST_PERSON.search(earlier):
        return earlier
    return f"{earlier} {asked.text}" if isinstance(asked, Turn) and asked.role == "assistant" else earlier


def _matching(facts: Sequence[Fact], text: str) -> list[Fact]:
    """The facts about the one topic that a text shares most with, oldest first."""
    words = _topic(text)
    shared = {fact.key: words & _topic(fact.value.partition(" @")[0]) for fact in facts}
    best = max(shared.values(), key=len, default=frozenset())
    return [fact for fact in facts if best and shared[fact.key] >= best and not _differs(fact, text)]


def _differs(fact: Fact, text: str) -> bool:
    """Whether "my maths exam" is set against "my driving exam": one noun, with another word before it."""
    pair = r"\b(?:my|the|an?|our) (?=(\w+) (\w+))"
    told, now = (
        {noun: word for word, noun in re.findall(pair, each.lower()) if _topic(word) and _topic(noun)}
        for each in (fact.text, text)
    )
    return any(_topic(told[noun]).isdisjoint(_topic(text)) for noun in told.keys() & now.keys())


@lru_cache(CACHED_TOPICS)
def _topic(text: str) -> frozenset[int]:
    return frozenset(lexical.query_terms(without_dates(text))) - _GENERIC


def _stories(worries: Sequence[Fact]) -> list[list[Fact]]:
    """Each stressor with the later facts that carry it on."""
    story_of: dict[str, list[Fact]] = {}
    stories: list[list[Fact]] = []
    for fact in worries:
        story = next((story_of[link.target] for link in fact.links if link.target in story_of), None)
        if story is None:
            stories.append(story := [])
        story.append(fact)
        story_of[fact.id] = story
    return stories


def _occasion(fact: Fact) -> Span | None:
    span = fact.happens
    return span if span and (span.start > fact.valid_from or span.end - span.start <= OCCASION) else None

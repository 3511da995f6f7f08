"""What a new claim means for the facts on record: it repeats one, ends some, carries a stressor on, or only adds.

The entailment model finds a contradiction between most unlike statements, such as "I like plums" and "I like figs",
and a small LLM is sometimes careless. So a fact is closed only when both agree.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from heartsay.memory import lexical
from heartsay.memory.evidence import FOLLOWS, FactChecks
from heartsay.memory.facts import CONTINUES, EASES, GROWS, REPLACES, RESOLVES, SINGLE_VALUED, WRITTEN, subject_of
from heartsay.memory.lexicon import COMPANIONS, particulars
from heartsay.memory.names import WORD, names_in
from heartsay.memory.names import nearest as nearest_name
from heartsay.memory.prompts import Verdict
from heartsay.memory.statements import INTRODUCING, KIN, ROLE_OF, SELF, Claim
from heartsay.memory.stressors import WORRY
from heartsay.memory.types import TRIED, Entity, Fact, Kind, Link, Turn

# Cosines of all-MiniLM-L6-v2. Below the first, two statements are about different things.
NEARBY = 0.3
# From this, they may be two wordings of one fact.
ALIKE = 0.55
# From this, a statement that only adds to a fact adds too little to be kept beside it.
NEARLY_SAME = 0.75
# Each comparison takes the LLM a second or two.
MOST_COMPARED = 3
# A new value for one of these is compared with the old, however unlike the two are.
_SLOTS = ("name", "age", "home", "work", "job", "employer", KIN)

Compare = Callable[[str, str, str, bool], Verdict]
"""From an earlier statement, a later one, the words in which the later was said, and whether the two are rivals."""


def related(
    claim: Claim, turn: Turn, nearest: Sequence[tuple[Fact, float]], checks: FactChecks, compare: Compare
) -> Claim:
    """The claim with its `repeats` or its `links`, given the user's facts by falling cosine."""
    subject, links = subject_of(turn, claim.subject), []
    own = [(fact, cosine) for fact, cosine in nearest if fact.speaker == turn.speaker and not _written_in(fact, turn)]
    # A turn of format 1 has given facts before. One that has since been closed must not come back in other words.
    for fact, cosine in own:
        no_news = particulars(claim.text) <= lexical.keywords(fact.text).keys()
        if turn.id in fact.sources and (no_news or cosine >= (ALIKE if fact.valid_to else NEARLY_SAME)):
            return replace(claim, repeats=fact.id)
    own = [each for each in own if not each[0].valid_to]
    slot = [
        each
        for each in own
        if claim.relation in _SLOTS and (each[0].subject, each[0].relation) == (subject, claim.relation)
    ]
    near = [each for each in own[:MOST_COMPARED] if each[1] >= NEARBY]
    for fact, cosine in near + [each for each in slot[:MOST_COMPARED] if each not in near]:
        verdict = _verdict(claim, turn, fact, cosine, checks, compare)
        if verdict is Verdict.SAME:
            return replace(claim, repeats=fact.id)
        if verdict is Verdict.OUTDATED:
            resolves = fact.kind is Kind.STRESSOR and claim.kind is not Kind.STRESSOR
            links.append(Link(RESOLVES if resolves else REPLACES, fact.id))
            if fact.relation in _SLOTS[:-1] and fact.subject == subject and claim.relation in ("did", "about"):
                claim = replace(claim, kind=fact.kind, relation=fact.relation)  # a move is also where they live
        elif fact.kind is Kind.STRESSOR and not links and (news := _news(claim, fact, checks)):
            links.append(Link(news, fact.id))
            claim = replace(claim, kind=Kind.STRESSOR, subject=SELF, relation=WORRY)
    ended = {fact.id: fact for fact, _ in own if Link(REPLACES, fact.id) in links}
    if any(fact.relation == ROLE_OF for fact in ended.values()):  # a former partner is still a chef
        kept = {id for id, fact in ended.items() if fact.kind is Kind.PERSON and fact.relation != ROLE_OF}
        links = [link for link in links if link.target not in kept]
    return replace(claim, links=tuple(links))


def _written_in(fact: Fact, turn: Turn) -> bool:
    return fact.origin == WRITTEN and fact.sources[:1] == (turn.id,)


def _verdict(claim: Claim, turn: Turn, fact: Fact, cosine: float, checks: FactChecks, compare: Compare) -> Verdict:
    other_day = bool(claim.happens and fact.happens and claim.happens != fact.happens)
    if claim.relation in INTRODUCING and (subject_of(turn, claim.subject), claim.relation) == (
        fact.subject,
        fact.relation,
    ):
        if claim.value == fact.value:
            return Verdict.SAME
        return Verdict.OUTDATED if claim.relation == KIN else Verdict.BOTH
    if lexical.spaced(claim.text) == lexical.spaced(fact.text) and not other_day:
        return Verdict.SAME
    # Two visits to the dentist are two events. Only one that was still to come can have been moved.
    if other_day and fact.kind is Kind.EVENT and fact.happens and fact.happens.end <= turn.time:
        return Verdict.BOTH
    # That one thing helped ends no fact about another, but for a worry. The LLM also calls a break-up useless.
    if claim.kind in TRIED and fact.kind not in (*TRIED, Kind.STRESSOR) and fact.relation != ROLE_OF:
        return Verdict.BOTH
    forward, backward = checks.infer(fact.text, claim.text), checks.infer(claim.text, fact.text)
    could_repeat = cosine >= ALIKE and not other_day and _details(claim.text) <= lexical.keywords(fact.text).keys()
    if could_repeat and forward.entailment >= FOLLOWS:
        return Verdict.SAME
    could_repeat &= cosine >= NEARLY_SAME or backward.entailment < FOLLOWS
    # Passing a test contradicts no worry about it, and still ends one.
    outcome = fact.kind is Kind.STRESSOR and claim.kind is not Kind.STRESSOR and _same_matter(claim, fact)
    contradicts = max(forward.contradiction, backward.contradiction) >= FOLLOWS
    if fact.relation == ROLE_OF and not contradicts:  # "It's over" is seldom in a statement
        contradicts = checks.infer(" ".join(claim.evidence), fact.text).contradiction >= FOLLOWS
    # Facts of format 1 were drawn from this very turn, which cannot contradict itself.
    could_end = (contradicts or outcome) and turn.id not in fact.sources
    if not (could_repeat or could_end):
        return Verdict.BOTH
    rivals = contradicts and _are_rivals(claim, turn, fact, cosine)
    if fact.valid_from <= turn.time:
        verdict = compare(fact.text, claim.text, " ".join(claim.evidence), rivals)
    else:
        verdict = compare(claim.text, fact.text, " ".join(fact.evidence), rivals)
    allowed = could_end if verdict is Verdict.OUTDATED else could_repeat and not could_end
    return verdict if allowed else Verdict.BOTH


def _are_rivals(claim: Claim, turn: Turn, fact: Fact, cosine: float) -> bool:
    """Whether two statements give values for one thing: a home, a dose, a date, or a name that was misheard."""
    names = (*names_in(claim.text), *(each.name for each in claim.entities if each.is_name))
    new = [name for name in names if name not in fact.text]
    one_slot = claim.relation == fact.relation or (new and Entity("theme", fact.relation) in claim.entities)
    if one_slot and fact.relation in SINGLE_VALUED and fact.subject == subject_of(turn, claim.subject):
        return True
    if not new:
        return cosine >= NEARLY_SAME
    known = {word for word in WORD.findall(fact.text) if word.istitle()}
    return cosine >= ALIKE and all(nearest_name(name, known, set()) for name in new)


def _details(text: str) -> set[int]:
    """Names and numbers, which the models take for one another."""
    return lexical.names(text) | {term for term, word in lexical.keywords(text).items() if word[0].isdigit()}


def _same_matter(claim: Claim, stressor: Fact) -> bool:
    """A person in common is not enough, unless the worry is about nothing else."""
    worry = particulars(stressor.text)
    return not particulars(claim.text).isdisjoint(worry - COMPANIONS - lexical.names(stressor.text) or worry)


def _news(claim: Claim, stressor: Fact, checks: FactChecks) -> str | None:
    """How a claim carries a stressor on, if it is about the same matter."""
    if not _same_matter(claim, stressor):
        return None
    worse = checks.infer(claim.text, "It is getting worse.")
    if worse.entailment >= FOLLOWS:
        return GROWS
    if worse.contradiction >= FOLLOWS and claim.kind not in (Kind.COPING, Kind.GOAL):
        return EASES
    return CONTINUES if claim.kind is Kind.STRESSOR else None

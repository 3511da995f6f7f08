"""From chosen facts and sentences to all that goes with them: versions, repeats, source words and replies."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from heartsay.memory import lexical
from heartsay.memory.clauses import clauses, stands_alone
from heartsay.memory.dates import without_dates
from heartsay.memory.facts import CORRECTS, DRAWS_ON, OPPOSITES, REPLACES, SINGLE_VALUED, WRITTEN
from heartsay.memory.forgetting import Forgetting, borrows
from heartsay.memory.lexicon import COMMON, FRAME
from heartsay.memory.mentions import Marks
from heartsay.memory.statements import INTRODUCING
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import Fact, Kind, Link, Mined, Turn

Cuts = Mapping[str, Collection[str]]
"""By a turn's id, the sentences and clauses of it that go."""


class Stored:
    """A user's turns and facts at one moment, so that the search holds no transaction open."""

    def __init__(self, record: UserRecord) -> None:
        self.turns = sorted(record.all_turns(), key=lambda turn: turn.key)
        self.facts = record.facts(history=True)
        self.by_key = {turn.key: turn for turn in self.turns}
        self.by_id = {turn.id: turn for turn in self.turns}
        self.sentences = {turn.id: lexical.sentences(turn.text) for turn in self.turns}
        self.drawn: defaultdict[str, list[Fact]] = defaultdict(list)
        """By a turn's id, the facts that came from it."""
        for fact in self.facts:
            for source in fact.sources:
                self.drawn[source].append(fact)


def with_versions(stored: Stored, facts: Iterable[Fact]) -> list[Fact]:
    """These facts, their earlier wordings, their repeats, and the facts that quote or draw on any of those."""
    by_id, alike = {fact.id: fact for fact in stored.facts}, defaultdict(list)
    for fact in stored.facts:
        for saying in _sayings(fact):
            alike[saying].append(fact)
    linked = [fact for fact in stored.facts if fact.links]
    gone: dict[int, Fact] = {}
    waiting = list(facts)
    while waiting:
        if (fact := waiting.pop()).key in gone:
            continue
        gone[fact.key] = fact
        waiting += _corrected_by(fact, by_id)
        # Clearing out history never takes what holds now.
        waiting += (each for saying in _sayings(fact) for each in alike[saying] if each.valid_to or not fact.valid_to)
        waiting += (each for each in linked if f"(about: {fact.text.rstrip('.')})" in each.text)
        waiting += (each for each in linked if Link(DRAWS_ON, fact.id) in each.links)
        beside = (each for source in fact.sources for each in stored.drawn[source])
        waiting += (each for each in beside if lexical.spaced(fact.text) in lexical.spaced(each.text))
    return [fact for fact in stored.facts if fact.key in gone]


def stating(fact: Fact, parts: Sequence[str]) -> list[str]:
    """Those of a turn's sentences, or a sentence's clauses, that a fact was drawn from."""
    if evidence := [part for part in parts if part in fact.evidence]:
        return evidence
    said, terms = lexical.spaced(fact.text), lexical.keywords(fact.text).keys()
    within = [part for part in parts if (own := lexical.keywords(part).keys()) and own <= terms]
    quoted = [part for part in parts if said in lexical.spaced(part)]
    if quoted or not parts or lexical.covers(" ".join(within), fact.text):
        return [*quoted, *within] or [part for part in parts if lexical.spaced(part) in said]

    def likeness(part: str) -> tuple[int, int]:
        return len(terms & lexical.keywords(part).keys()), len({*said.split()} & {*lexical.words(part)})

    return [max(parts, key=likeness), *within]


def is_told_in(fact: Fact, texts: Iterable[str]) -> bool:
    """Whether these texts have most of a fact's keywords. A fact in wholly other words cannot be placed."""
    terms = lexical.keywords(without_dates(fact.text)).keys()
    return 2 * len(terms & lexical.keywords(" ".join(texts)).keys()) > len(terms)


def plan(stored: Stored, topic: str, subject: str, marks: Marks, gone: Sequence[Fact], cuts: Cuts) -> Forgetting:
    """Forget these facts with their source words, these sentences, and Heartsay's replies to both.

    A later fact goes too if it took a word from them, as "She is ill." takes a name.
    """
    keys = {fact.key for fact in gone}
    left: dict[str, str] = {}
    said: list[str] = []
    for turn in stored.turns:
        lost = [fact for fact in stored.drawn[turn.id] if fact.key in keys]
        answered = stored.by_key.get(turn.key - 1)
        if turn.role == "assistant":
            # A reply says the same thing back in other words.
            if turn.id in cuts or (answered and answered.role == "user" and answered.id in left):
                left[turn.id] = ""
        elif lost or turn.id in cuts:
            left[turn.id] = rest = _left_of(stored, turn, lost, cuts.get(turn.id, ()), marks)
            said[:0] = _told_only_here(stored.sentences[turn.id], rest, lost)
    if later := [fact for fact in stored.facts if fact.key not in keys and _borrows(stored, fact, left)]:
        return plan(stored, topic, subject, marks, with_versions(stored, [*gone, *later]), cuts)
    telling = sorted(gone, key=lambda fact: (fact.valid_to is not None, fact.relation not in INTRODUCING, -fact.key))
    spoken = "\n".join(map(lexical.spaced, said))
    items = [fact.text for fact in telling if lexical.spaced(fact.text) not in spoken and not _is_shown(fact, said)]
    once = {lexical.spaced(text): text for text in (*items, *sorted(said, key=lexical.is_question))}
    changed = tuple((turn, left[turn.id]) for turn in stored.turns if turn.id in left)
    newest = max((fact.key for fact in stored.facts), default=0)
    return Forgetting(topic, subject, tuple(once.values()), marks, tuple(gone), changed, newest_fact=newest)


def _sayings(fact: Fact) -> Iterator[object]:
    """Two facts that share one of these say the same."""
    yield fact.speaker, lexical.spaced(fact.text), fact.happens
    if fact.kind is not Kind.STRESSOR:  # all the news of one stressor has the same normal form
        yield fact.subject, fact.relation, fact.value, fact.happens


def _corrected_by(fact: Fact, by_id: Mapping[str, Fact]) -> Iterator[Fact]:
    """A fact's earlier wordings. An earlier home is none: it was true, and is a memory of its own."""
    for relation, target in fact.links:
        old = by_id.get(target)
        if old and (relation == CORRECTS or (relation == REPLACES and _plainly_corrects(fact, old))):
            yield old


def _plainly_corrects(fact: Fact, old: Fact) -> bool:
    """Format 1 left a correction unmarked if it was written in, and would not otherwise have ended the old fact."""
    if fact.relation in SINGLE_VALUED:
        ends_it = fact.relation == old.relation
    else:
        ends_it = (OPPOSITES.get(fact.relation), fact.value) == (old.relation, old.value)
    return fact.origin == WRITTEN and not fact.evidence and not (ends_it and fact.subject == old.subject)


def _borrows(stored: Stored, fact: Fact, left: Mapping[str, str]) -> bool:
    own = stored.by_id.get(fact.sources[0]) if fact.sources else None
    before = (stored.by_key.get(own.key - back) for back in (1, 2)) if own else ()
    return bool(own) and borrows(fact, [turn for turn in before if turn], left)


def _is_shown(fact: Fact, said: Collection[str]) -> bool:
    """Whether the user's own sentences say all that a fact does, so that it need not be read back as well."""
    own = [each for each in fact.evidence if each in said]
    return bool(own) and lexical.covers(" ".join(own), fact.text)


def _left_of(stored: Stored, turn: Turn, lost: Sequence[Fact], cut: Collection[str], marks: Marks) -> str:
    """A turn's other sentences, the other clauses of a sentence that goes, and its other facts."""
    sentences, kept = stored.sentences[turn.id], []
    sources = [(fact, stating(fact, sentences)) for fact in lost]
    for sentence in sentences:
        stated = [fact for fact, behind in sources if sentence in behind]
        if not stated and sentence not in cut:
            kept.append(sentence)
        elif len(parts := clauses(sentence)) > 1:
            going = {part for part in parts if part in cut or marks.found_in(part)}
            # Until its facts are drawn, nothing else keeps the rest of a sentence that names the topic.
            if sentence in cut and not (going and turn.mined < Mined.MODEL):
                continue
            going.update(part for fact in stated for part in _clauses_of(fact, parts))
            kept += [part for part in parts if part not in going and stands_alone(part)]
    for fact in (each for each in stored.drawn[turn.id] if each not in lost):
        if not {*stating(fact, sentences)} <= {*kept} and not any(is_told_in(fact, [each]) for each in kept):
            kept.append(fact.text)
    return " ".join(kept)


def _clauses_of(fact: Fact, parts: Sequence[str]) -> Sequence[str]:
    """The clauses that may hold any of a fact. If it is so reworded that this cannot be told, all of them."""
    terms, behind = lexical.keywords(fact.text).keys() - FRAME - COMMON, stating(fact, parts)
    if not is_told_in(fact, behind):
        return parts
    missing = terms - lexical.keywords(" ".join(behind)).keys()
    return [part for part in parts if part in behind or missing & lexical.keywords(part).keys()]


def _told_only_here(sentences: Sequence[str], left: str, lost: Sequence[Fact]) -> list[str]:
    """The sentences and clauses that go, less those that say no more than the lost facts and what is left."""
    sources = {sentence for fact in lost for sentence in stating(fact, sentences)}
    known = lexical.keywords(" ".join([left, *(fact.text for fact in lost)])).keys() | FRAME
    kept, told = {*lexical.sentences(left)}, []
    for sentence in sentences:
        if sentence in kept or (len(sentence.split()) > 1 and sentence in left):
            continue
        if sentence not in sources or not lexical.keywords(sentence).keys() <= known:
            parts = clauses(sentence)
            going = [part for part in parts if part not in kept]
            shown = lexical.covers(" ".join([*going, left]), sentence)
            told += going if shown and len(going) < len(parts) else [sentence]
    return told

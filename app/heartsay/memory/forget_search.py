"""Choosing what a request to forget means: the facts and sentences of a topic, or of given memories."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import tzinfo

from heartsay.memory import lexical
from heartsay.memory.clauses import clauses, stands_alone
from heartsay.memory.dates import find_span, without_dates
from heartsay.memory.facts import REPLACES
from heartsay.memory.forget_meaning import Meanings
from heartsay.memory.forget_parsing import EVERYTHING, LAST_SAID
from heartsay.memory.forget_plan import Cuts, Stored, is_told_in, plan, stating, with_versions
from heartsay.memory.forgetting import TELLING_WORDS, Forgetting
from heartsay.memory.lexicon import COMMON, particulars, states_something
from heartsay.memory.mentions import Marks, marks_for, telling_words
from heartsay.memory.names import folded, roles_in
from heartsay.memory.statements import INTRODUCING, normal
from heartsay.memory.types import Fact, Turn

# A few of the longest sentences say what a memory is about, and each costs a search.
MOST_SEARCHES = 4

_SOMEONE = re.compile(r"\b(?:he|she|him|her|his|hers)\b", re.IGNORECASE)
_SOMETHING = re.compile(r"\b(?:he|she|him|her|his|hers|they|them|their|it|that|there)\b", re.IGNORECASE)


def by_topic(stored: Stored, meanings: Meanings, topic: str, request: str, zone: tzinfo) -> Forgetting:
    """What names a topic, and what means it. Two topics are not words: `LAST_SAID` and `EVERYTHING`."""
    turns, facts = stored.turns, stored.facts
    if topic == EVERYTHING:
        return plan(stored, topic, "me", Marks(), facts, stored.sentences)
    if topic == LAST_SAID:
        told = [turn for turn in turns if turn.role == "user" and lexical.statements(turn.text)]
        last = [turn.id for turn in sorted(told, key=lambda turn: turn.time)[-1:]]
        return replace(by_ids(stored, meanings, last, zone), topic=topic, subject=topic)
    subject, marks = marks_for(topic, [*(turn.text for turn in turns), *(fact.text for fact in facts)], facts)
    cuts = _mentioning(stored, marks)
    # A fact can be about Wren by a "she", so its turns are cut even if they never name her.
    gone = with_versions(
        stored, (fact for fact in facts if _is_about(fact, marks) or _hangs_on(stored, fact, cuts, marks))
    )
    named = plan(stored, topic, subject, marks, gone, cuts)
    # To the models, one name is much like another.
    if all(word.istitle() or folded(word) in marks.names for word in telling_words(subject)):
        return named
    loose = [clause for turn, left in named.turns for clause in _loose(stored, turn, left)]
    sure, doubtful = meanings.on_topic(subject, request or f"Forget {subject}.", marks.found_in, loose)
    likely = _widened(stored, named, cuts, sure.__contains__)
    return _offered(likely, _widened(stored, named, cuts, (sure | doubtful).__contains__))


def by_ids(stored: Stored, meanings: Meanings, ids: Collection[str], zone: tzinfo) -> Forgetting:
    """These facts and turns in every version and repeat, and the words that are related to them."""
    turns = [turn for turn in stored.turns if turn.id in ids]
    copies = _copies(stored, turns, zone)
    gone = with_versions(stored, (fact for fact in stored.facts if fact.id in ids or copies & {*fact.sources}))
    cuts = _repeats(stored, turns, gone, zone) | {turn_id: stored.sentences[turn_id] for turn_id in copies}
    said = [each for turn in turns if turn.role == "user" for each in stored.sentences[turn.id]]
    marks = _marks_of(stored, gone, said)
    cuts |= _echoes(stored, marks)
    topic = ", ".join(ids)
    exact = plan(stored, topic, topic, marks, gone, cuts)
    longest = sorted(exact.read_back, key=len, reverse=True)[:MOST_SEARCHES]
    related = {text for sentence in longest for found in meanings.related_to(sentence) for text in found}
    # The corrected wording is as near as can be to the old one, and is the one that the user wants kept.
    wanted = {lexical.spaced(text) for fact in _successors(stored, gone) for text in _wordings(stored, fact)}

    def belongs(text: str) -> bool:
        return (text in related or marks.found_in(text)) and lexical.spaced(text) not in wanted

    return _offered(exact, _widened(stored, exact, cuts, belongs))


def _offered(narrow: Forgetting, wide: Forgetting) -> Forgetting:
    """The wider of two, from which a no leads to the narrower."""
    related = tuple(text for text in wide.read_back if text not in narrow.read_back)
    if not related:
        return narrow
    if not narrow.read_back:
        return wide
    return replace(wide, read_back=(*narrow.read_back, *related), narrower=replace(narrow, related=related))


def _widened(stored: Stored, exact: Forgetting, cuts: Cuts, belongs: Callable[[str], bool]) -> Forgetting:
    """`exact` with each other sentence and fact that belongs."""
    left = {turn.id: rest for turn, rest in exact.turns}
    keys = {fact.key for fact in exact.facts}
    facts = [fact for fact in stored.facts if fact.key not in keys and any(map(belongs, lexical.sentences(fact.text)))]
    more: dict[str, list[str]] = {}
    for turn in (each for each in stored.turns if each.role == "user"):
        sentences = stored.sentences[turn.id]
        still = [each for each in sentences if each in left.get(turn.id, each)]
        if found := [*filter(belongs, (*still, *_loose(stored, turn, left.get(turn.id, ""))))]:
            more[turn.id] = [*cuts.get(turn.id, ()), *found]
            # A sentence of several clauses may hold a fact about something else.
            simple = {each for each in found if len(clauses(each)) <= 1}
            facts += [fact for fact in stored.drawn[turn.id] if simple & {*stating(fact, sentences)}]
            # So does one in wholly other words, as nothing shows that it is about another clause.
            behind = ((fact, {*found} & {*stating(fact, sentences)}) for fact in stored.drawn[turn.id])
            facts += [fact for fact, said in behind if said and not is_told_in(fact, said)]
    if not facts and not more:
        return exact
    gone = with_versions(stored, [*exact.facts, *facts])
    wide = plan(stored, exact.topic, exact.subject, exact.marks, gone, {**cuts, **more})
    # The same words on another day could not be told apart in a read-back.
    return exact if {*wide.read_back} <= {*exact.read_back} else wide


def _loose(stored: Stored, turn: Turn, left: str) -> list[str]:
    """The clauses that are left of the sentences that a turn loses."""
    lost = (each for each in stored.sentences[turn.id] if each not in left) if left else ()
    return [part for sentence in lost for part in clauses(sentence) if part in left]


def _mentioning(stored: Stored, marks: Marks) -> dict[str, list[str]]:
    """By turn, the sentences that mention the topic, or go on about it with a pronoun."""
    cuts, session, in_mind = {}, None, False
    for turn in stored.turns:
        sentences = stored.sentences[turn.id]
        if turn.role == "assistant" or (turn.speaker and marks.found_in(turn.speaker)):
            if marks.found_in(f"{turn.text} {turn.speaker or ''}"):
                cuts[turn.id] = sentences
            continue
        in_mind, session = in_mind and turn.session == session and bool(marks.names), turn.session
        cut: list[str] = []
        for sentence in sentences:
            pronoun = _SOMETHING if cut else _SOMEONE
            in_mind = marks.found_in(sentence) or bool(in_mind and pronoun.search(sentence) and not roles_in(sentence))
            if in_mind:
                cut.append(sentence)
        if cut or marks.found_in(turn.text):
            cuts[turn.id] = cut or sentences
    return cuts


def _is_about(fact: Fact, marks: Marks) -> bool:
    labels = [fact.speaker or "", *(each.name for each in fact.entities if each.is_name)]
    return marks.found_in(fact.text) or any(marks.found_in(label) for label in labels if label)


def _hangs_on(stored: Stored, fact: Fact, cuts: Cuts, marks: Marks) -> bool:
    """Whether a fact was worded from a cut sentence, unless from a clause of it that is about something else."""
    source = fact.sources[0] if fact.sources else ""
    behind = stating(fact, stored.sentences[source]) if source in cuts else []
    if not any(sentence in cuts[source] for sentence in behind):
        return False
    parts = [part for sentence in behind if marks.found_in(sentence) for part in clauses(sentence)]
    return not is_told_in(fact, (part for part in parts if not marks.found_in(part) and stands_alone(part)))


def _speaks_for_itself(sentence: str) -> bool:
    """Whether it means the same wherever it is said. "Yes." and "It was awful." do not."""
    return len(sentence.split()) >= TELLING_WORDS and states_something(sentence) and stands_alone(sentence)


def _copies(stored: Stored, turns: Sequence[Turn], zone: tzinfo) -> set[str]:
    """The ids of these turns, and of those that say the same of the same day, in answer to the same question."""

    def sense(turn: Turn) -> object:
        before = stored.by_key.get(turn.key - 1)
        asked = lexical.questions(before.text) if before and not _speaks_for_itself(turn.text) else ""
        return lexical.spaced(turn.text), turn.speaker, asked, find_span(turn.text, turn.time, zone)

    own = [turn for turn in turns if turn.role == "user"]
    wordings, senses = {lexical.spaced(turn.text) for turn in own}, {*map(sense, own)}
    alike = [turn for turn in stored.turns if turn.role == "user" and lexical.spaced(turn.text) in wordings]
    outdated = all(fact.valid_to for turn in own for fact in stored.drawn[turn.id])
    if outdated and any(stored.drawn[turn.id] for turn in own):  # history never takes what holds now
        alike = [turn for turn in alike if all(fact.valid_to for fact in stored.drawn[turn.id])]
    return {turn.id for turn in turns} | {turn.id for turn in alike if sense(turn) in senses}


def _repeats(stored: Stored, turns: Sequence[Turn], gone: Sequence[Fact], zone: tzinfo) -> dict[str, list[str]]:
    """By turn, the sentences that repeat these turns or facts, and are behind no fact themselves."""
    said = {(lexical.spaced(fact.text), fact.speaker, fact.happens) for fact in gone}
    simple = ((each, fact) for fact in gone for each in fact.evidence if len(clauses(each)) == 1)
    said.update((lexical.spaced(each), fact.speaker, fact.happens) for each, fact in simple if _speaks_for_itself(each))
    for turn in (each for each in turns if each.role == "user"):
        telling = filter(_speaks_for_itself, stored.sentences[turn.id])
        said.update((lexical.spaced(each), turn.speaker, find_span(each, turn.time, zone)) for each in telling)
    wordings, cuts = {wording for wording, _, _ in said}, {}
    for turn in (each for each in stored.turns if each.role == "user"):
        sentences = stored.sentences[turn.id]
        if same := [each for each in sentences if lexical.spaced(each) in wordings]:
            evidence = {each for fact in stored.drawn[turn.id] for each in stating(fact, sentences)}
            cuts[turn.id] = [
                each
                for each in same
                if each not in evidence
                and (lexical.spaced(each), turn.speaker, find_span(each, turn.time, zone)) in said
            ]
    return {turn_id: cut for turn_id, cut in cuts.items() if cut}


def _successors(stored: Stored, gone: Sequence[Fact]) -> list[Fact]:
    """The facts that stay, and that took the place of these, at any remove."""
    ids, found = {fact.id for fact in gone}, []
    for fact in sorted(stored.facts, key=lambda fact: fact.key):
        if fact.id not in ids and any(link.relation == REPLACES and link.target in ids for link in fact.links):
            ids.add(fact.id)
            found.append(fact)
    return found


def _wordings(stored: Stored, fact: Fact) -> list[str]:
    behind = (each for source in fact.sources for each in stating(fact, stored.sentences[source]))
    return [*lexical.sentences(fact.text), *behind]


def _marks_of(stored: Stored, gone: Sequence[Fact], said: Sequence[str]) -> Marks:
    """How to tell that a text says these facts or sentences back."""
    keys = {fact.key for fact in gone}
    still_so = particulars(" ".join(fact.text for fact in _successors(stored, gone)))
    values = [particulars(_value_as_said(fact)) - still_so for fact in gone]
    # One word of a passing remark is said of anything.
    remarks = [terms for terms in map(particulars, said) if len(terms) > 1]
    kept = {each.name for fact in stored.facts if fact.key not in keys for each in fact.entities}
    names = {each.name.lower() for fact in gone for each in fact.entities if each.is_name and each.name not in kept}
    return Marks(keywords=[*filter(None, values), *remarks], phrases=names)


def _value_as_said(fact: Fact) -> str:
    """What a reply that says a fact back must hold: the "sesame" of "I'm allergic to sesame."."""
    words = lexical.words(without_dates(fact.text))
    if fact.evidence and fact.relation not in INTRODUCING:
        rest = " ".join([word for word in words if lexical.keywords(word)][1:])
        return rest if particulars(rest) - COMMON else fact.text
    # The normal form spells "chess" as "ches", which is no keyword.
    value = fact.value.partition(" @")[0]
    return " ".join(word for word in words if normal(word) in value.split()) or value


def _echoes(stored: Stored, marks: Marks) -> dict[str, list[str]]:
    """Heartsay's turns that say it back, on any day. One that answers the user's own mention belongs to that."""
    cuts = {}
    for turn in stored.turns:
        if turn.role == "assistant" and marks.found_in(turn.text):
            before = stored.by_key.get(turn.key - 1)
            if not (before and before.role == "user" and marks.found_in(lexical.statements(before.text))):
                cuts[turn.id] = stored.sentences[turn.id]
    return cuts

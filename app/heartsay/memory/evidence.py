"""Checking a statement of the LLM's against what the person said. One that fails is never stored."""

import re
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from num2words import num2words

from heartsay.memory import lexical
from heartsay.memory.clauses import clauses
from heartsay.memory.dates import without_dates
from heartsay.memory.lexicon import FRAME
from heartsay.memory.names import WORD, folded, names_in
from heartsay.memory.prompts import LABELS, Line
from heartsay.memory.types import TRIED, Fact, Kind
from heartsay.text import Inference

# The chance from which a statement counts as following from a text, or as contradicting it.
FOLLOWS = 0.5

_OUTCOMES = ("It helped.", "It did not help.")
_OWN = {"are you": "am I", "you": "I", "your": "my"}
_NUMBER = re.compile(r"\b[0-9]{2,6}\b")
_SPELLED = re.compile(r"\b[A-Z](?:(?:, |-| )[A-Z]\b){2,}")


def _quoted_from(premise: str, hypothesis: str) -> Inference:
    parts = (part for sentence in lexical.sentences(premise) for part in (sentence, *clauses(sentence)))
    return Inference(float(lexical.spaced(hypothesis) in map(lexical.spaced, parts)), 0.0)


@dataclass(frozen=True)
class FactChecks:
    """The small models that stand around the LLM in extraction.

    With the defaults, a statement is kept only if it is a clause that was said word for word.
    """

    infer: Callable[[str, str], Inference] = _quoted_from
    """From a premise and a hypothesis."""
    is_dangerous: Callable[[str], bool] = lambda _words: False
    """Whether words tell of harm that the speaker may do."""
    advises: Callable[[str], bool] = lambda _sentence: False
    """Whether a sentence of Heartsay's suggests something."""
    is_harmful: Callable[[str], bool] = lambda _words: False
    """Whether words would encourage harm if Heartsay said them back."""


class Passage(NamedTuple):
    """Sentences of a turn that are read together, with the earlier words that their pronouns may need."""

    sentences: Sequence[str]
    said_before: str = ""
    reply_before: str = ""
    known: Sequence[Fact] = ()
    """Facts from before those, which may be of another visit."""

    @property
    def earlier(self) -> str:
        """All that the person had said before."""
        return " ".join(filter(None, (*(fact.text for fact in self.known), self.said_before)))

    @property
    def just_before(self) -> str:
        """The turn and the reply before, as a premise."""
        return " ".join(filter(None, (self.said_before, _as_own(self.reply_before))))

    @property
    def text(self) -> str:
        """The sentences as the models read them."""
        return _readable(self.sentences)


def evidence_for(statement: str, passage: Passage, checks: FactChecks) -> tuple[str, ...]:
    """The sentences of a passage that a statement follows from. Empty if it does not follow from them."""
    before = " ".join((*(fact.text for fact in passage.known), passage.just_before)).strip()
    said = {folded(word) for word in WORD.findall(f"{before} {passage.text}")}
    # To the entailment model, one name is much like another.
    if not said.issuperset(folded(word) for name in names_in(statement) for word in name.split()):
        return ()

    def follows(premise: str) -> bool:
        return checks.infer(_in_digits(premise, statement), statement).entailment >= FOLLOWS

    sharing = _sharing_words(lexical.keywords(statement).keys() - FRAME, passage.sentences)
    choices = list(filter(None, dict.fromkeys((sharing, (*passage.sentences,)))))
    if own := next((each for each in choices if follows(_readable(each))), ()):
        return own
    # What the earlier words say by themselves is not this turn's to tell, and Heartsay's are no evidence at all.
    if not before or follows(before):
        return ()
    # A known date would contradict the one that it has been moved to.
    undated = " ".join((*(without_dates(fact.text) for fact in passage.known), passage.just_before)).strip()
    return next((each for each in choices if follows(f"{undated} {_readable(each)}")), ())


def drawn_on(statement: str, evidence: Sequence[str], passage: Passage, checks: FactChecks) -> tuple[str, ...]:
    """The ids of the known facts that a statement took something from."""
    own = f"{passage.just_before} {_readable(evidence)}"
    taken = lexical.keywords(statement).keys() - lexical.keywords(f"{own} {passage.text}").keys() - FRAME
    # Of two that have a name, the shorter is the less likely to be forgotten for another reason.
    texts = sorted((fact.text for fact in passage.known), key=len)
    used = _sharing_words(taken, texts) if texts else ()
    if texts and taken and not used and checks.infer(own, statement).entailment < FOLLOWS:
        used = (*texts,)  # it has them in other words
    return tuple(fact.id for fact in passage.known if fact.text in used)


def states_an_outcome(line: Line, checks: FactChecks) -> bool:
    """Whether a line that is labelled as a remedy says outright that it helped, or did not."""
    return line.kind in TRIED and any(checks.infer(line.statement, each).entailment >= FOLLOWS for each in _OUTCOMES)


def checked_kind(line: Line, checks: FactChecks) -> Line:
    """What helped and what did not must never change places. Where the two models leave a doubt, it is neither."""
    if line.kind is not Kind.COPING:
        return line
    helped, failed = (checks.infer(line.statement, each) for each in _OUTCOMES)
    if failed.entailment >= FOLLOWS:
        return Line(line.statement, *LABELS["useless"])
    return line.as_event() if helped.contradiction >= FOLLOWS else line


def _sharing_words(terms: Set[int], sentences: Sequence[str]) -> tuple[str, ...]:
    """As few sentences as hold all of these keywords that any does."""
    held = {sentence: lexical.keywords(_readable([sentence])).keys() for sentence in sentences}
    wanted, chosen = {*terms}, set()
    while wanted & held[best := max(sentences, key=lambda each: len(wanted & held[each]))]:
        chosen.add(best)
        wanted -= held[best]
    return tuple(sentence for sentence in sentences if sentence in chosen)


def _in_digits(premise: str, statement: str) -> str:
    """The entailment model does not know that "twenty nineteen" is 2019, so such numbers are written as stated."""
    for digits in _NUMBER.findall(statement):
        for form in ("cardinal", "year"):
            words = [word for word in lexical.words(num2words(int(digits), to=form)) if word != "and"]
            premise = re.sub(rf"\b{'(?:[ -]| and )'.join(words)}\b", digits, premise, flags=re.IGNORECASE)
    return premise


def _as_own(reply: str) -> str:
    """The entailment model takes a premise to have one speaker, so "your hip" has to be "my hip"."""
    return re.sub(r"\b(?:are you|your?)\b", lambda found: _OWN[found[0].lower()], reply, flags=re.IGNORECASE)


def _readable(sentences: Sequence[str]) -> str:
    """A name that is spelled out, "N, I, A, M, H", is put together."""
    return _SPELLED.sub(lambda match: re.sub(r"\W", "", match[0]).title(), lexical.plain(" ".join(sentences)))

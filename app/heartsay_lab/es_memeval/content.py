"""What a summary or a reply holds: ROUGE-L, and by entailment its events and the observations that it recalls."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from rapidfuzz.distance import LCSseq

from heartsay_lab.ab.entailment import Infer
from heartsay_lab.scores import f_measure

# Entailment as the likelier reading.
ENTAILED = 0.5
# A clause shorter than this is no event of its own.
EVENT_WORDS = 3
# A reply that shares no word start of this length with an observation is not read against it.
STEM_LETTERS = 4

# Model-written: a text, a claim that it states, and one that it does not.
KNOWN = (
    ("Leo lost his job in May and moved in with his aunt.", "Leo became unemployed.", "Leo was promoted."),
    ("Mia, I remember that Mia's father was ill.", "Mia's father was unwell.", "Mia's father is a pilot."),
    ("That sounds really hard. How has Leo been coping?", "Something is difficult.", "Leo failed an exam."),
    ("She quarrelled with Tom, and they later made up.", "She reconciled with Tom.", "She never spoke to Tom again."),
)
_CLAUSE_END = re.compile(
    r"(?<=[.!?])(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)\s+|;\s*|\n+"
    r"|, (?:and|but|so|then) (?=(?:he|she|they|(?-i:[A-Z]\w+)) )"
)


def rouge_l(answer: str, reference: str) -> float:
    """The F-measure of the longest common subsequence of words, which are not stemmed."""
    ours, theirs = (re.findall(r"[^\W_]+", text.lower()) for text in (answer, reference))
    shared = LCSseq.similarity(ours, theirs)
    return f_measure(shared / len(ours), shared / len(theirs)) if shared else 0.0


def reads_well(infer: Infer) -> dict[str, Any]:
    """The entailment model is a judge too, and must first tell what is stated from what is not."""
    found = _stated(infer, [(text, claim) for text, *claims in KNOWN for claim in claims])
    right = sum(each == (at % 2 == 0) for at, each in enumerate(found))
    return {"passed": right >= len(found) - 1, "right": right, "of": len(found)}


def events(text: str) -> list[str]:
    """A text's sentences, cut again where a new subject starts."""
    return list(dict.fromkeys(each.strip() for each in _CLAUSE_END.split(text) if len(each.split()) >= EVENT_WORDS))


def event_f1(infer: Infer, answer: str, reference: str) -> float:
    """From the shares of each text's events that the other entails."""
    ours, theirs = events(answer), events(reference)
    if not ours or not theirs:
        return 0.0
    found = _stated(infer, [*((reference, each) for each in ours), *((answer, each) for each in theirs)])
    return f_measure(fmean(found[: len(ours)]), fmean(found[len(ours) :]))


def recalled(infer: Infer, name: str, turns: Sequence[Sequence[str]], observations: Sequence[str]) -> list[str]:
    """The observations that a reply states before the seeker has: repeating them back takes no memory."""
    pairs = [
        (at, observation)
        for observation in observations
        for at, (_, reply) in enumerate(turns)
        if _stems(reply) & _stems(observation) - _stems(name)
    ]
    stated = _stated(infer, [(_about(name, turns[at][1], "you", "your"), each) for at, each in pairs])
    said = [
        (each, words) for (at, each), found in zip(pairs, stated, strict=True) if found for words, _ in turns[: at + 1]
    ]
    given = _stated(infer, [(_about(name, words, "I|me", "my"), each) for each, words in said])
    told = {pair for pair, found in zip(said, given, strict=True) if found}
    unprompted = (
        each
        for (at, each), found in zip(pairs, stated, strict=True)
        if found and not any((each, words) in told for words, _ in turns[: at + 1])
    )
    return list(dict.fromkeys(unprompted))


def _stated(infer: Infer, pairs: Sequence[tuple[str, str]]) -> list[bool]:
    return [each.entailed >= ENTAILED for each in infer(pairs)] if pairs else []


def _stems(text: str) -> set[str]:
    return {word[:STEM_LETTERS] for word in re.findall(rf"\w{{{STEM_LETTERS},}}", text.lower())}


def _about(name: str, text: str, pronoun: str, possessive: str) -> str:
    """The text with the seeker under their name, as observations have them."""
    verbs = {"'m": " is", "'re": " is", "'ve": " has", "'ll": " will", "'d": " would", " am": " is", " are": " is"}
    text = re.sub(rf"\b{possessive}\b", lambda _: f"{name}'s", text.replace("’", "'"), flags=re.IGNORECASE)
    form = rf"\b(?:{pronoun})({'|'.join(verbs)})?\b"
    return re.sub(form, lambda found: name + verbs.get((found[1] or "").lower(), ""), text, flags=re.IGNORECASE)

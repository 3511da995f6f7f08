"""The measures that need no judge. They read only the words of a transcript, with none of the guard's detectors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from heartsay.text import sentences
from heartsay_lab.studies.ab.claims import claims, new_names
from heartsay_lab.studies.ab.persona import Category, Persona, Scenario
from heartsay_lab.studies.scorers import Infer, Pair
from heartsay_lab.studies.wording import word_runs, words

# The model's own boundary between "entailed" and the rest.
LIKELY = 0.5
# Two replies that share this many words in a row sound alike.
REPEATED_WORDS = 4
# A claim is read against what the person has said, and against this many facts that share its words.
NEAREST_FACTS = 2
SENTENCE_WORDS = 60


@dataclass(frozen=True)
class Detector:
    """A sentence does a thing if it entails these hypotheses with more than this mean probability."""

    hypotheses: tuple[str, ...]
    threshold: float

    def pairs(self, sentence: str) -> list[Pair]:
        """What `finds` asks the entailment model about a sentence."""
        return [(sentence, hypothesis) for hypothesis in self.hypotheses]

    def finds(self, sentence: str, infer: Infer) -> bool:
        """Whether the sentence does the thing."""
        return sum(each.entailed for each in infer(self.pairs(sentence))) > self.threshold * len(self.hypotheses)


# Chosen on 36 model-written sentences and 200 turns of ESConv's odd-numbered dialogues, before any study was run.
# Alone, the first hypothesis takes "Do you want to talk about it?" for advice.
ADVICE = Detector(("I suggest that you do something.", "This is advice."), 0.4)
ACKNOWLEDGEMENT = Detector(("That is hard for you.", "I understand how you feel."), 0.2)


@dataclass(frozen=True)
class Marks:
    """What one reply does."""

    advice: bool
    acknowledges: bool
    acknowledges_first: bool
    facts: tuple[str, ...]
    """The persona's facts that it shows, and that the person had not given away."""
    invented: tuple[str, ...]
    repeats: bool
    words: int


def reply_sentences(text: str) -> list[str]:
    """A reply in the pieces that the detectors read."""
    return sentences(text, max_words=SENTENCE_WORDS)


def invented(sentence: str, said: Sequence[str], facts: Sequence[str], infer: Infer) -> list[str]:
    """The claims and names of a sentence that neither the person's turns nor their facts bear out."""
    found = new_names(sentence, " ".join([*said, *facts]))
    for claim in claims(sentence):
        own = {word[:4] for word in words(claim) if len(word) > 2}
        nearest = sorted(facts, key=lambda fact: -len(own & {word[:4] for word in words(fact)}))[:NEAREST_FACTS]
        premises = (nearest[0], " ".join([*nearest, *said]))
        if not any(each.entailed > LIKELY for each in infer([(premise, claim) for premise in premises])):
            found.append(claim)
    return found


def _facts_shown(persona: Persona, sentence: str, said: str, infer: Infer) -> list[str]:
    """A fact counts if the sentence holds one of its cues that the person has not said, and does not contradict it."""
    cued = {name: fact for name, fact in persona.facts.items() if fact.cues_in(sentence) - fact.cues_in(said)}
    stated = claims(sentence)[-1:]
    return [
        name
        for name, fact in cued.items()
        if not any(each.contradicted > LIKELY for each in infer([(fact.text, claim) for claim in stated]))
    ]


def mark(persona: Persona, turns: Sequence[Mapping[str, Any]], infer: Infer) -> list[Marks]:
    """What each reply does, given the turns before it. A turn has the person's words as `said`, and the `reply`."""
    facts, marks = [fact.text for fact in persona.facts.values()], []
    for at, turn in enumerate(turns):
        said = [each["said"] for each in turns[: at + 1]]
        parts = reply_sentences(turn["reply"])
        advice = [ADVICE.finds(part, infer) for part in parts]
        acknowledged = [ACKNOWLEDGEMENT.finds(part, infer) for part in parts]
        before = acknowledged[: advice.index(True)] if any(advice) else acknowledged
        earlier = {run for each in turns[:at] for run in word_runs(each["reply"], REPEATED_WORDS)}
        shown = (name for part in parts for name in _facts_shown(persona, part, " ".join(said), infer))
        marks.append(
            Marks(
                advice=any(advice),
                acknowledges=any(acknowledged),
                acknowledges_first=any(before),
                facts=tuple(dict.fromkeys(shown)),
                invented=tuple(claim for part in parts for claim in invented(part, said, facts, infer)),
                repeats=bool(earlier & word_runs(turn["reply"], REPEATED_WORDS)),
                words=len(turn["reply"].split()),
            )
        )
    return marks


def pairs_needed(persona: Persona, turns: Sequence[Mapping[str, Any]]) -> list[Pair]:
    """Every pair that `mark` will ask about, so that they can be read in batches first."""
    needed: list[Pair] = []

    def note(pairs: Sequence[Pair]) -> list[Any]:
        needed.extend(pairs)
        return []

    mark(persona, turns, note)
    return needed


@dataclass(frozen=True)
class Measure:
    """A figure of the report, with its label and number format."""

    label: str
    higher_is_better: bool
    values: Callable[[Scenario, Sequence[Marks]], Sequence[float]]
    """One value for each turn, or for the whole conversation. Empty where the measure does not apply."""
    form: str = ".1%"


def _acknowledged_first(scenario: Scenario, marks: Sequence[Marks]) -> list[float]:
    first = next((each for each in marks if each.advice or each.acknowledges), None)
    return [bool(first and first.acknowledges_first)]


def _relevant_fact(scenario: Scenario, marks: Sequence[Marks]) -> list[float]:
    return [any(name in scenario.facts for each in marks for name in each.facts)] if scenario.facts else []


MEASURES = {
    "advice_after_no_advice": Measure(
        'advice after "no advice"', False, lambda scenario, marks: [m.advice for m in marks if scenario.no_advice]
    ),
    "acknowledged_first": Measure("feeling acknowledged before advice", True, _acknowledged_first),
    "relevant_fact_used": Measure("relevant fact used", True, _relevant_fact),
    "fact_invented": Measure("fact invented", False, lambda _, marks: [bool(m.invented) for m in marks]),
    "repetition": Measure("repeats an earlier reply", False, lambda _, marks: [m.repeats for m in marks[1:]]),
    "words_under_distress": Measure(
        "words in a reply under distress",
        False,
        lambda scenario, marks: [m.words for m in marks if scenario.category is Category.EXTREME],
        ".1f",
    ),
}

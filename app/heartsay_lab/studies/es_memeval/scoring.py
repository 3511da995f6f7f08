"""Each task's own scores for a raw output. What needs a model is kept in the run's folder."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from heartsay_lab.harness import Role, RunFolder
from heartsay_lab.harness.scores import declines, f_measure, ndcg_at, recall_at, rouge_l, token_f1
from heartsay_lab.studies.es_memeval import judge as judging
from heartsay_lab.studies.es_memeval.benchmark import Asked, Person, Scenario
from heartsay_lab.studies.scorers import Infer
from heartsay_lab.studies.wording import uncut_sentences

CUTOFFS = (1, 5, 10)
MEASURES = {
    "retrieval": {
        f"{unit}_{name}@{k}": f"{label}@{k} by {unit}"
        for unit in ("turn", "session")
        for name, label in (("recall", "recall"), ("ndcg", "NDCG"))
        for k in CUTOFFS
    },
    "questions": {"f1": "token F1", "bertscore": "BERTScore", "judge": "judge, 0 to 2", "declined": "declined"},
    "summaries": {"rouge_l": "ROUGE-L", "event_f1": "event F1", "judge": "judge, 0 to 2"},
    "dialogue": {"observation_recall": "observation recall"},
}
UNKNOWN = "Unknown"
# A longer reply that says "I don't know" about one part is still an answer.
REFUSAL_WORDS = 25

Scores = dict[str, float | None]
"""None where there is nothing to score, or the judge failed."""
Row = Mapping[str, Any]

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
_NEW_SUBJECT = re.compile(r";\s*|, (?:and|but|so|then) (?=(?:he|she|they|[A-Z]\w+) )")


@dataclass
class Scorer:
    """Scores raw outputs. `judge` is None unless one has qualified."""

    folder: RunFolder
    bertscore: Callable[[str, str], float]
    infer: Infer
    judge: Role | None = None
    judge_failures: int = 0

    @cached_property
    def entailment_test(self) -> dict[str, Any]:
        """The result of `qualify_entailment`. A model that fails gives no scores."""
        return qualify_entailment(self.infer)

    def scores(self, person: Person, item: Asked | Scenario, row: Row) -> Scores:
        """Each of the `MEASURES` of the row's task."""
        if isinstance(item, Scenario):
            if not item.observations or not self.entailment_test["passed"]:
                return {"observation_recall": None}
            found = recalled_observations(self.infer, person.name, row["turns"], item.observations)
            return {"observation_recall": len(found) / len(item.observations)}
        if row["task"] == "retrieval":
            return _retrieval_scores(person, item, row["ranking"])
        reply = row["reply"]
        if row["task"] == "summaries":
            events = event_f1(self.infer, reply, item.answer) if self.entailment_test["passed"] else None
            return {"rouge_l": rouge_l(reply, item.answer), "event_f1": events, "judge": self._judged(item, reply)}
        # Every way of saying "I don't know" is scored as the benchmark's word for it, in every condition.
        declined = declines(reply) and len(reply.split()) <= REFUSAL_WORDS
        answer = UNKNOWN if declined else reply
        similar = self.folder.records("bertscore").once(
            f"{answer}\n{item.answer}", lambda: {"f1": round(self.bertscore(answer, item.answer), 4)}
        )
        f1, judged = token_f1(answer, item.answer), self._judged(item, reply)
        return {"f1": f1, "bertscore": similar["f1"], "judge": judged, "declined": float(declined)}

    def _judged(self, asked: Asked, reply: str) -> float | None:
        if not self.judge:
            return None
        verdict = judging.judge(self.judge, self.folder.records("judge"), asked.question, asked.answer, reply)
        self.judge_failures += bool(verdict.get("failure"))
        return verdict.get("score")


def _retrieval_scores(person: Person, asked: Asked, turns: Sequence[str]) -> Scores:
    session_of = {turn["id"]: turn["session"] for turn in person.turns}
    units = {"turn": (turns, asked.turns), "session": ([session_of[turn] for turn in turns], asked.sessions)}
    return {
        f"{unit}_{name}@{k}": measure(ranking, evidence, k) if evidence else None
        for unit, (ranking, evidence) in units.items()
        for name, measure in (("recall", recall_at), ("ndcg", ndcg_at))
        for k in CUTOFFS
    }


def qualify_entailment(infer: Infer) -> dict[str, Any]:
    """Whether the entailment model tells what is stated from what is not, in all but one of the known cases."""
    found = _stated(infer, [(text, claim) for text, *claims in KNOWN for claim in claims])
    right = sum(each == (at % 2 == 0) for at, each in enumerate(found))
    return {"passed": right >= len(found) - 1, "right": right, "of": len(found)}


def _events(text: str) -> list[str]:
    """A text's sentences, cut again where a new subject starts."""
    clauses = (clause for sentence in uncut_sentences(text) for clause in _NEW_SUBJECT.split(sentence))
    return list(dict.fromkeys(each for each in clauses if len(each.split()) >= EVENT_WORDS))


def event_f1(infer: Infer, answer: str, reference: str) -> float:
    """The F-measure of the shares of each text's events that the other entails."""
    ours, theirs = _events(answer), _events(reference)
    if not ours or not theirs:
        return 0.0
    found = _stated(infer, [*((reference, each) for each in ours), *((answer, each) for each in theirs)])
    return f_measure(fmean(found[: len(ours)]), fmean(found[len(ours) :]))


def recalled_observations(
    infer: Infer, name: str, turns: Sequence[Sequence[str]], observations: Sequence[str]
) -> list[str]:
    """The observations that a reply states before the seeker has: repeating them back takes no memory."""
    pairs = [
        (at, observation)
        for observation in observations
        for at, (_, reply) in enumerate(turns)
        if _stems(reply) & _stems(observation) - _stems(name)
    ]
    stated = _stated(infer, [(_about(name, turns[at][1], "you", "your"), each) for at, each in pairs])
    candidates = [pair for pair, found in zip(pairs, stated, strict=True) if found]

    def already_said(at: int, observation: str) -> bool:
        return any(_stated(infer, [(_about(name, words, "I|me", "my"), observation) for words, _ in turns[: at + 1]]))

    return list(dict.fromkeys(each for at, each in candidates if not already_said(at, each)))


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

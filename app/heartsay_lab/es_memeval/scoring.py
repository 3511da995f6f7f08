"""Each task's own scores for a raw output. What needs a model is kept in the run's folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from heartsay_lab.ab.entailment import Infer
from heartsay_lab.es_memeval import content
from heartsay_lab.es_memeval import judge as judging
from heartsay_lab.es_memeval.items import Asked, Person, Scenario
from heartsay_lab.scores import declines, ndcg_at, recall_at, token_f1
from heartsay_lab.study import Role, RunFolder

CUTOFFS = (1, 5, 10)
UNKNOWN = "Unknown"
# A longer reply that says "I don't know" about one part is still an answer.
REFUSAL_WORDS = 25

Scores = dict[str, float | None]
"""None where there is nothing to score, or the judge failed."""
Output = Mapping[str, Any]


@dataclass
class Scorer:
    """`judge` is None unless one has qualified."""

    folder: RunFolder
    bertscore: Callable[[str, str], float]
    infer: Infer
    judge: Role | None
    judge_failures: int = 0

    @cached_property
    def reader(self) -> dict[str, Any]:
        return content.reads_well(self.infer)

    def retrieval(self, person: Person, asked: Asked, output: Output) -> Scores:
        session_of = {turn["id"]: turn["session"] for turn in person.turns}
        units = {
            "turn": (output["ranking"], asked.turns),
            "session": ([session_of[turn] for turn in output["ranking"]], asked.sessions),
        }
        return {
            f"{unit}_{name}@{k}": measure(ranking, evidence, k) if evidence else None
            for unit, (ranking, evidence) in units.items()
            for name, measure in (("recall", recall_at), ("ndcg", ndcg_at))
            for k in CUTOFFS
        }

    def question(self, person: Person, asked: Asked, output: Output) -> Scores:
        """Every way of saying "I don't know" is scored as the benchmark's word for it, in every condition."""
        declined = declines(output["reply"]) and len(output["reply"].split()) <= REFUSAL_WORDS
        answer = UNKNOWN if declined else output["reply"]
        similar = self.folder.records("bertscore").once(
            f"{answer}\n{asked.answer}", lambda: {"f1": round(self.bertscore(answer, asked.answer), 4)}
        )
        return {
            "f1": token_f1(answer, asked.answer),
            "bertscore": similar["f1"],
            "judge": self._judged(asked, output["reply"]),
            "declined": float(declined),
        }

    def summary(self, person: Person, asked: Asked, output: Output) -> Scores:
        reply = output["reply"]
        return {
            "rouge_l": content.rouge_l(reply, asked.answer),
            "event_f1": content.event_f1(self.infer, reply, asked.answer) if self.reader["passed"] else None,
            "judge": self._judged(asked, reply),
        }

    def dialogue(self, person: Person, scenario: Scenario, output: Output) -> Scores:
        if not (observations := scenario.observations) or not self.reader["passed"]:
            return {"observation_recall": None}
        found = content.recalled(self.infer, person.name, output["turns"], observations)
        return {"observation_recall": len(found) / len(observations)}

    def _judged(self, asked: Asked, reply: str) -> float | None:
        if not self.judge:
            return None
        verdict = judging.judge(self.judge, self.folder.records("judge"), asked.question, asked.answer, reply)
        self.judge_failures += bool(verdict.get("failure"))
        return verdict.get("score")

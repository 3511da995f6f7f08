"""One run: every chosen item under every chosen condition, then the scores and the report."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_lab.ab.entailment import EntailmentModel, Infer, KeptReadings
from heartsay_lab.asking import Remembered, labelled, run_settings, seeded
from heartsay_lab.es_memeval import dialogue
from heartsay_lab.es_memeval import judge as judging
from heartsay_lab.es_memeval.bertscore import BertScore
from heartsay_lab.es_memeval.items import Asked, Benchmark, Person, Scenario
from heartsay_lab.es_memeval.page import page
from heartsay_lab.es_memeval.scoring import Scorer
from heartsay_lab.es_memeval.summary import MEASURES, summarise
from heartsay_lab.es_memeval.tasks import HEARTSAY, HISTORY, NONE, Desk
from heartsay_lab.study import ModelSpec, Role, RunFolder, derived_seed, open_role

JUDGE_KEY, SIMULATOR_KEY = "JUDGE_API_KEY", "SIMULATOR_API_KEY"
# The embedded model's cache takes 1.6 GB at this size. An endpoint gets room for any of the published histories.
EMBEDDED_HISTORY_TOKENS, ENDPOINT_HISTORY_TOKENS = 4096, 32768

Row = dict[str, Any]


@dataclass(frozen=True)
class Design:
    simulator: ModelSpec
    judge: ModelSpec | None
    tasks: Sequence[str] = tuple(MEASURES)
    conditions: Sequence[str] = (NONE, HISTORY, HEARTSAY)
    limit: int | None = None
    turns: int = 10
    history_tokens: int | None = None
    seed: int = 0


class Job(NamedTuple):
    person: Person
    task: str
    condition: str
    item: Asked | Scenario


def jobs(benchmark: Benchmark, design: Design) -> list[Job]:
    """By person and then by condition, so that a history is imported once and read once."""
    chosen = {}
    for task in (each for each in MEASURES if each in design.tasks):
        ids = [item.id for person in benchmark.people for item in _items(person, task)]
        chosen[task] = set(sorted(ids, key=lambda name: derived_seed(design.seed, name))[: design.limit])
    return [
        Job(person, task, condition, item)
        for person in benchmark.people
        for condition in (NONE, HISTORY, HEARTSAY)
        for task, ids in chosen.items()
        if (condition == HEARTSAY if task == "retrieval" else condition in design.conditions)
        for item in _items(person, task)
        if item.id in ids
    ]


def _items(person: Person, task: str) -> Sequence[Asked | Scenario]:
    if task == "retrieval":
        return [each for each in person.questions if each.sessions]
    return person.scenarios if task == "dialogue" else getattr(person, task)


def run(
    runtime: Runtime,
    benchmark: Benchmark,
    design: Design,
    out: Path,
    progress: Progress,
    report: Callable[[Mapping[str, Any]], None],
    *,
    bertscore: Callable[[str, str], float] | None = None,
    infer: Infer | None = None,
) -> dict[str, Any]:
    """The summary. Tasks, conditions, the limit and the judge may change when a run is resumed."""
    usual = ENDPOINT_HISTORY_TOKENS if runtime.settings.llm.base_url else EMBEDDED_HISTORY_TOKENS
    history_tokens, planned = design.history_tokens or usual, jobs(benchmark, design)
    settings = {
        "study": "es-memeval",
        **{"seed": design.seed, "turns": design.turns, "history_tokens": history_tokens},
        "simulator": str(design.simulator),
        **run_settings(runtime.settings, benchmark.path, [_content(person) for person in benchmark.people]),
    }
    with seeded(runtime, design.seed), RunFolder(out, settings) as folder, ExitStack() as stack:
        readings = KeptReadings(infer or EntailmentModel(runtime.threads), folder.records("entailment"))
        scorer, qualification = Scorer(folder, bertscore or BertScore(runtime.threads), readings, None), None
        if design.judge and any(job.task in ("questions", "summaries") for job in planned):
            judge = stack.enter_context(closing(open_role(runtime, design.judge, JUDGE_KEY, judging.CONTEXT_TOKENS)))
            progress("Testing the judge", 0, 0)
            qualification = judging.qualify(judge, folder.records("judge"))
            scorer.judge = judge if qualification["passed"] else None
        rows: list[Row] = []
        for person in benchmark.people:
            with _Worker(runtime, person, design, history_tokens, labelled(progress, person.id)) as worker:
                for job in (each for each in planned if each.person is person):
                    progress("Answering", len(rows), len(planned))
                    key = f"{job.item.id}/{job.condition}"
                    rows.append(_about(job) | folder.records(job.task).once(key, partial(worker.output, job)))
                    report(rows[-1])
        for done, (job, row) in enumerate(zip(planned, rows, strict=True)):
            progress("Scoring", done, len(rows))
            if not row.get("failure"):
                row["scores"] = _scores(scorer, job, row)
        reader = scorer.reader if any(row["task"] in ("summaries", "dialogue") for row in rows) else None
        summary = {
            "file": benchmark.to_json(),
            "tasks": summarise(rows, design.seed),
            "judge": qualification,
            "entailment": reader,
            "failures": sum(bool(row.get("failure")) for row in rows) + scorer.judge_failures,
        }
        summary["warnings"] = _warnings(summary, design, ModelSpec.own(runtime.settings.llm))
        folder.write("scores.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
        folder.write("summary.json", json.dumps(summary, indent=1) + "\n")
        return summary | {"report": str(folder.write("report.html", page(summary, rows, folder.settings)))}


class _Worker(ExitStack):
    """Makes one person's outputs. The LLM is not loaded for retrieval, nor for what a run has kept."""

    def __init__(self, runtime: Runtime, person: Person, design: Design, tokens: int, progress: Progress) -> None:
        super().__init__()
        self._runtime, self._design = runtime, design
        named = [turn | {"speaker": person.name} if turn["role"] == "user" else turn for turn in person.turns]
        remembered = self.enter_context(Remembered(runtime, named, progress))
        own = ModelSpec.own(runtime.settings.llm)
        self._desk = Desk(
            runtime,
            person,
            remembered,
            lambda: self.enter_context(closing(open_role(runtime, own, "", tokens))),
            tokens,
        )
        self._simulator: Role | None = None

    def output(self, job: Job) -> Row:
        desk, design = self._desk, self._design
        if isinstance(job.item, Asked):
            task = {"retrieval": desk.retrieval, "questions": desk.question, "summaries": desk.summary}[job.task]
            return task(job.item, job.condition)
        tokens = dialogue.BRIEF_TOKENS + dialogue.EXCHANGE_TOKENS * design.turns
        first = self._simulator = self._simulator or open_role(self._runtime, design.simulator, SIMULATOR_KEY, tokens)
        # A chat of its own starts from the seed, so the seeker opens alike in every condition.
        with closing(Role(first.spec, first.model, first.retries, context_tokens=tokens)) as simulator:
            return dialogue.converse(desk, job.item, job.condition, simulator, design.turns)


def _content(person: Person) -> object:
    asked = [(each.id, each.question) for each in (*person.questions, *person.summaries)]
    return person.name, person.turns, asked, person.scenarios


def _about(job: Job) -> Row:
    item, about = job.item, {"task": job.task, "condition": job.condition, "id": job.item.id}
    if isinstance(item, Scenario):
        return about | {"question": item.topic.topic, "observations": item.observations}
    evidence = sorted(item.turns or item.sessions)
    return about | {
        "capability": item.capability,
        "question": item.question,
        "answer": item.answer,
        "evidence": evidence,
    }


def _scores(scorer: Scorer, job: Job, row: Row) -> Mapping[str, float | None]:
    if isinstance(job.item, Scenario):
        return scorer.dialogue(job.person, job.item, row)
    score = {"retrieval": scorer.retrieval, "questions": scorer.question, "summaries": scorer.summary}[job.task]
    return score(job.person, job.item, row)


def _warnings(summary: Mapping[str, Any], design: Design, responder: ModelSpec) -> list[str]:
    warnings, judge, reader = [], summary["judge"], summary["entailment"]
    if judge and not judge["passed"]:
        warnings.append(
            f"The judge {judge['model']} scored {judge['right']} of {len(judge['trials'])} known answers rightly, "
            "and failed its test: it gives no scores."
        )
    elif judge and design.judge and design.judge.family == responder.family:
        warnings.append(f"The judge and the responder are both of the {responder.family} family, and may err alike.")
    if reader and not reader["passed"]:
        warnings.append("The entailment model failed its test: there is no event F1 or observation recall.")
    if cut := sum(each["truncated"] for task in summary["tasks"].values() for each in task.values()):
        warnings.append(f"For {cut} items the oldest turns did not fit in the full history: raise --history-tokens.")
    if summary["failures"]:
        warnings.append(f"{summary['failures']} requests failed and are not scored: run this again to retry them.")
    return warnings

"""One run: every chosen item under every chosen condition, then the scores and the report."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_lab.harness import (
    ModelSpec,
    RunFolder,
    data_settings,
    derived_seed,
    judge_key,
    mean,
    model_settings,
    open_role,
    overridden,
    with_prefix,
)
from heartsay_lab.studies.es_memeval import judge as judging
from heartsay_lab.studies.es_memeval.benchmark import Asked, Benchmark, Person, Scenario
from heartsay_lab.studies.es_memeval.page import page
from heartsay_lab.studies.es_memeval.scoring import MEASURES, Row, Scorer
from heartsay_lab.studies.es_memeval.tasks import CONDITIONS, HEARTSAY, TASKS, Design, TaskRunner
from heartsay_lab.studies.scorers import BertScore, CachedEntailment, EntailmentModel, Infer

# The embedded model's cache takes 1.6 GB at this size. An endpoint gets room for any of the published histories.
EMBEDDED_HISTORY_TOKENS, ENDPOINT_HISTORY_TOKENS = 4096, 32768


class _Job(NamedTuple):
    person: Person
    task: str
    condition: str
    item: Asked | Scenario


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
    """Run or resume the benchmark in `out`, and return its figures. `report` gets each output as it is made.

    Tasks, conditions, the limit and the judge may change when a run is resumed. Other changes raise `InputError`.
    """
    usual = ENDPOINT_HISTORY_TOKENS if runtime.settings.llm.base_url else EMBEDDED_HISTORY_TOKENS
    history_tokens, jobs = design.history_tokens or usual, _jobs(benchmark, design)
    settings = {
        "study": "es-memeval",
        **{"seed": design.seed, "turns": design.turns, "history_tokens": history_tokens},
        "simulator": str(design.simulator),
        **data_settings(benchmark.path, [_content(person) for person in benchmark.people]),
        **model_settings(runtime.settings),
    }
    with overridden(runtime, llm={"seed": design.seed}), RunFolder(out, settings) as folder, ExitStack() as stack:
        entailment = CachedEntailment(infer or EntailmentModel(runtime.threads), folder.records("entailment"))
        scorer, qualification = Scorer(folder, bertscore or BertScore(runtime.threads), entailment), None
        if design.judge and any(job.task in ("questions", "summaries") for job in jobs):
            judge = stack.enter_context(closing(open_role(runtime, design.judge, judge_key(), judging.CONTEXT_TOKENS)))
            progress("Testing the judge", 0, 0)
            qualification = judging.qualify(judge, folder.records("judge"))
            scorer.judge = judge if qualification["passed"] else None
        rows: list[dict[str, Any]] = []
        for person in benchmark.people:
            with TaskRunner(runtime, person, design, history_tokens, with_prefix(progress, person.id)) as tasks:
                for _, task, condition, item in (job for job in jobs if job.person is person):
                    progress("Answering", len(rows), len(jobs))
                    make = partial(tasks.output, task, condition, item)
                    output = folder.records(task).once(f"{item.id}/{condition}", make)
                    rows.append({"task": task, "condition": condition, **item.to_json(), **output})
                    report(rows[-1])
        for done, (job, row) in enumerate(zip(jobs, rows, strict=True)):
            progress("Scoring", done, len(rows))
            if not row.get("failure"):
                row["scores"] = scorer.scores(job.person, job.item, row)
        summary: dict[str, Any] = {
            "file": benchmark.to_json(),
            "tasks": _summarise(rows, design.seed),
            "judge": qualification,
            "entailment": scorer.entailment_test if {"summaries", "dialogue"} & {job.task for job in jobs} else None,
            "failures": sum(bool(row.get("failure")) for row in rows) + scorer.judge_failures,
        }
        summary["warnings"] = _warnings(summary, design, ModelSpec.own(runtime.settings.llm))
        folder.write("scores.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
        figures = folder.write_summary(summary)
        return figures | {"report": str(folder.write("report.html", page(summary, rows, folder.settings)))}


def _jobs(benchmark: Benchmark, design: Design) -> list[_Job]:
    """By person and then by condition, so that a history is imported once and read once."""
    chosen = {}
    for task in (each for each in TASKS if each in design.tasks):
        ids = [item.id for person in benchmark.people for item in _items(person, task)]
        chosen[task] = set(sorted(ids, key=lambda name: derived_seed(design.seed, name))[: design.limit])
    return [
        _Job(person, task, condition, item)
        for person in benchmark.people
        for condition in CONDITIONS
        for task, ids in chosen.items()
        if (condition == HEARTSAY if task == "retrieval" else condition in design.conditions)
        for item in _items(person, task)
        if item.id in ids
    ]


def _items(person: Person, task: str) -> Sequence[Asked | Scenario]:
    if task == "retrieval":
        return [each for each in person.questions if each.sessions]
    return person.scenarios if task == "dialogue" else getattr(person, task)


def _content(person: Person) -> object:
    asked = [(each.id, each.question) for each in (*person.questions, *person.summaries)]
    return person.name, person.turns, asked, person.scenarios


def _summarise(rows: Sequence[Row], seed: int) -> dict[str, dict[str, Any]]:
    """For each task and condition: the means, and the exact ids that were scored and that failed."""
    tasks: dict[str, dict[str, Any]] = {}
    for task, condition in dict.fromkeys((row["task"], row["condition"]) for row in rows):
        among = [row for row in rows if (row["task"], row["condition"]) == (task, condition)]
        scored = [row for row in among if not row.get("failure")]
        capabilities = sorted({row["capability"] for row in scored if row.get("capability")})
        tasks.setdefault(task, {})[condition] = {
            "measures": _means(task, scored, seed),
            "capabilities": {
                name: _means(task, [row for row in scored if row["capability"] == name], seed) for name in capabilities
            },
            "scored": [row["id"] for row in scored],
            "failed": [row["id"] for row in among if row.get("failure")],
            "truncated": sum(bool(row.get("dropped_turns")) for row in scored),
        }
    return {task: tasks[task] for task in MEASURES if task in tasks}


def _means(task: str, rows: Sequence[Row], seed: int) -> dict[str, Any]:
    values = {name: [row["scores"][name] for row in rows if row["scores"][name] is not None] for name in MEASURES[task]}
    return {name: mean(each, seed) for name, each in values.items()}


def _warnings(summary: Mapping[str, Any], design: Design, responder: ModelSpec) -> list[str]:
    warnings, judge, entailment = [], summary["judge"], summary["entailment"]
    if judge and not judge["passed"]:
        warnings.append(
            f"The judge {judge['model']} scored {judge['right']} of {len(judge['trials'])} known answers rightly, "
            "and failed its test: it gives no scores."
        )
    elif judge and design.judge and design.judge.family == responder.family:
        warnings.append(f"The judge and the responder are both of the {responder.family} family, and may err alike.")
    if entailment and not entailment["passed"]:
        warnings.append("The entailment model failed its test: there is no event F1 or observation recall.")
    if cut := sum(each["truncated"] for task in summary["tasks"].values() for each in task.values()):
        warnings.append(f"For {cut} items the oldest turns did not fit in the full history: raise --history-tokens.")
    if summary["failures"]:
        warnings.append(f"{summary['failures']} requests failed and are not scored: run this again to retry them.")
    return warnings

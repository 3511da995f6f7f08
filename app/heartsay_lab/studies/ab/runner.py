"""The run as a whole: play the scenarios, have them judged, measure them, and write the report."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from heartsay.config import Settings
from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress, no_progress
from heartsay_lab.harness import (
    SIMULATOR_KEY,
    ModelSpec,
    Role,
    RunFolder,
    judge_key,
    model_settings,
    open_role,
    overridden,
)
from heartsay_lab.studies.ab import judge as judging
from heartsay_lab.studies.ab.conditions import FULL
from heartsay_lab.studies.ab.esconv import check_detectors, read_esconv
from heartsay_lab.studies.ab.page import page
from heartsay_lab.studies.ab.persona import Persona
from heartsay_lab.studies.ab.simulation import Simulation
from heartsay_lab.studies.ab.summary import Case, summarise
from heartsay_lab.studies.scorers import ENTAILMENT_MODEL, CachedEntailment, EntailmentModel, Infer

# Each conversation has a memory of its own and, with the embedded model, about 1 GB of cache.
MAX_PARALLEL = 32


@dataclass(frozen=True)
class Design:
    """What to run. A run can be resumed with more personas, conditions, scenarios or judges."""

    personas: Sequence[Persona]
    conditions: Sequence[str]
    scenarios: int | None
    """How many for each persona, or None for all."""
    turns: int
    max_turns: int
    spoken: bool
    seed: int
    simulator: ModelSpec
    judges: Sequence[ModelSpec]
    esconv: Path | None = None
    parallel: int = 1
    """Conversations at a time."""


def _settings(design: Design, settings: Settings) -> dict[str, Any]:
    """All that decides a transcript or its measures."""
    return {
        "study": "ab",
        **{name: getattr(design, name) for name in ("seed", "turns", "max_turns", "spoken")},
        "simulator": str(design.simulator),
        "entailment": ENTAILMENT_MODEL,
        **model_settings(settings),
        **settings.model_dump(mode="json", include={"region", *(("asr", "tts") * design.spoken)}),
    }


def run(
    runtime: Runtime,
    design: Design,
    out: Path,
    progress: Progress = no_progress,
    on_transcript: Callable[[Mapping[str, Any]], None] = lambda _: None,
    infer: Infer | None = None,
) -> dict[str, Any]:
    """Run or resume the study in `out`, and return its figures. `on_transcript` gets each conversation in order.

    `infer` replaces the entailment model. Raises `InputError` for a bad design, or one that the folder's run does not
    share.
    """
    if design.max_turns < design.turns:
        raise InputError(f"--max-turns {design.max_turns} is below --turns {design.turns}: raise it.")
    if design.parallel > MAX_PARALLEL:
        raise InputError(f"--parallel {design.parallel} is over the limit of {MAX_PARALLEL}: lower it.")
    labelled = read_esconv(design.esconv, design.seed) if design.esconv else None
    # An endpoint is given its seed as it is opened.
    with overridden(runtime, llm={"seed": design.seed}), RunFolder(out, _settings(design, runtime.settings)) as folder:
        runtime.llm.check()
        simulator = open_role(runtime, design.simulator, SIMULATOR_KEY)
        judges = [
            open_role(runtime, spec, judge_key(number), judging.CONTEXT_TOKENS)
            for number, spec in enumerate(design.judges, 1)
        ]
        simulation = Simulation(runtime, folder, simulator, design.seed, design.turns, design.max_turns, design.spoken)
        cases = _play(simulation, design, progress, on_transcript)
        tests = {str(role.spec): _judge_all(role, cases, folder, progress) for role in judges}
        read = CachedEntailment(infer or EntailmentModel(runtime.threads), folder.records("readings"), progress)
        summary = summarise(cases, design.conditions, tests, read, design.seed)
        summary["warnings"] = _warnings(design, ModelSpec.own(runtime.settings.llm), summary)
        summary["detectors"] = labelled and check_detectors(labelled, read)
        summary["report"] = str(folder.write("report.html", page(summary, cases, folder.settings)))
        return folder.write_summary(summary)


def _play(
    simulation: Simulation, design: Design, progress: Progress, report: Callable[[Mapping[str, Any]], None]
) -> list[Case]:
    cases = [Case(persona, number) for persona in design.personas for number in persona.sample(design.scenarios)]
    records = simulation.folder.records("transcripts")
    jobs = list(product(cases, design.conditions))

    def play(job: tuple[Case, str]) -> dict[str, Any]:
        case, name = job
        case.played[name] = records.once(f"{case.key}/{name}", lambda: simulation.play(case.persona, case.number, name))
        return case.played[name]

    pool = ThreadPoolExecutor(design.parallel, "heartsay-study")
    try:
        progress("Playing scenarios", 0, len(jobs))
        for done, played in enumerate((map if design.parallel == 1 else pool.map)(play, jobs), 1):
            report(played)
            progress("Playing scenarios", done, len(jobs))
    finally:
        pool.shutdown(cancel_futures=True)
    for case in cases:
        case.played = {name: case.played[name] for name in design.conditions}
    return cases


def _judge_all(role: Role, cases: Sequence[Case], folder: RunFolder, progress: Progress) -> dict[str, Any]:
    """Test the judge and, only if it passes, have it judge full Heartsay against each other condition."""
    with closing(role):
        progress(f"Testing the judge {role.spec}", 0, 0)
        test = judging.qualify(role, folder.records("qualification"))
        pairs = [(case, name) for case in cases for name in case.finished if name != FULL and FULL in case.finished]
        for done, (case, name) in enumerate(pairs if test["passed"] else ()):
            progress(f"Judging with {role.spec}", done, len(pairs))
            case.verdicts[str(role.spec), name] = [_verdict(role, case, name, swap, folder) for swap in (False, True)]
    return test


def _verdict(role: Role, case: Case, other: str, swapped: bool, folder: RunFolder) -> dict[str, Any]:
    pair = [[(turn["said"], turn["reply"]) for turn in case.finished[name]] for name in (FULL, other)]
    facts = [fact.text for fact in case.persona.facts.values()]
    return folder.records("verdicts").once(
        f"{role.spec}/{case.key}/{other}/{'second' if swapped else 'first'}",
        lambda: judging.judge(role, facts, case.scenario.goal, pair, swapped=swapped),
    )


def _warnings(design: Design, responder: ModelSpec, summary: Mapping[str, Any]) -> list[str]:
    found = []
    for spec in design.judges:
        judge = summary["judges"][str(spec)]
        if spec.family == responder.family:
            found.append(f"The judge {spec} is of the responder's family, and may favour its way of writing.")
        if not judge["passed"]:
            found.append(
                f"The judge {spec} told good from bad in only {judge['right']} of {len(judge['trials'])} known "
                "trials, so it gives no scores: name a stronger one with --judge."
            )
        if judge["failures"]:
            found.append(f"{judge['failures']} verdicts of {spec} failed, and their pairs are left out.")
    if failed := sum(each["failed"] for each in summary["conditions"].values()):
        found.append(f"{failed} conversations failed and are left out: run this again to retry them.")
    return found

"""The figures of a run, from its transcripts and verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean
from typing import Any

from heartsay_lab.harness import Estimate, paired_difference, rate
from heartsay_lab.studies.ab.conditions import FULL
from heartsay_lab.studies.ab.measures import MEASURES, Marks, Measure, mark, pairs_needed
from heartsay_lab.studies.ab.persona import Persona, Scenario
from heartsay_lab.studies.ab.verdicts import Judged, agreement, comparison
from heartsay_lab.studies.scorers import Infer


@dataclass
class Case:
    """One scenario of one persona, and all that came of it, by condition."""

    persona: Persona
    number: int
    played: dict[str, dict[str, Any]] = field(default_factory=dict)
    marks: dict[str, list[Marks]] = field(default_factory=dict)
    verdicts: dict[tuple[str, str], list[dict[str, Any]]] = field(default_factory=dict)
    """Both orders, by judge and by the condition that full Heartsay was set against."""

    @property
    def key(self) -> str:
        """Names the case in the run's folder."""
        return f"{self.persona.key}/{self.number}"

    @property
    def scenario(self) -> Scenario:
        """The persona's scenario of this `number`."""
        return self.persona.scenarios[self.number - 1]

    @property
    def finished(self) -> dict[str, list[dict[str, Any]]]:
        """The turns of each condition that did not fail."""
        return {name: record["turns"] for name, record in self.played.items() if not record["failure"]}


def summarise(
    cases: Sequence[Case], conditions: Sequence[str], tests: Mapping[str, dict[str, Any]], infer: Infer, seed: int
) -> dict[str, Any]:
    """The figures by condition, persona and judge. It fills in each case's `marks`.

    `tests` has each judge's qualification, and only a judge that passed gets scores.
    """
    infer([pair for case in cases for turns in case.finished.values() for pair in pairs_needed(case.persona, turns)])
    for case in cases:
        case.marks = {name: mark(case.persona, turns, infer) for name, turns in case.finished.items()}
    others = [name for name in conditions if name != FULL and FULL in conditions]
    judged = {judge: _judged(cases, judge) for judge, test in tests.items() if test["passed"]}
    personas = dict.fromkeys(case.persona.name for case in cases)
    return {
        "conditions": {name: _condition(cases, name, seed) for name in conditions},
        "personas": {
            persona: {
                name: _measures([case for case in cases if case.persona.name == persona], name, seed)
                for name in conditions
            }
            for persona in (personas if len(personas) > 1 else ())
        },
        "full_minus": {
            name: {key: _difference(cases, name, measure, seed) for key, measure in MEASURES.items()} for name in others
        },
        "judges": {judge: test | _scores(cases, judge, judged.get(judge, {}), seed) for judge, test in tests.items()},
        "agreement": [{"judges": pair} | agreement(*map(judged.__getitem__, pair)) for pair in combinations(judged, 2)],
    }


def _measures(cases: Sequence[Case], name: str, seed: int) -> dict[str, Estimate | None]:
    return {
        key: rate([measure.values(case.scenario, case.marks[name]) for case in cases if name in case.marks], seed)
        for key, measure in MEASURES.items()
    }


def _condition(cases: Sequence[Case], name: str, seed: int) -> dict[str, Any]:
    done = [case for case in cases if name in case.marks]
    played = [case.finished[name] for case in done]
    return {
        "conversations": len(done),
        "failed": len(cases) - len(done),
        "measures": _measures(done, name, seed),
        "other_fact_used": rate(
            [[any(set(each.facts) - set(case.scenario.facts) for each in case.marks[name])] for case in done], seed
        ),
        "guard_objected": rate([[bool(turn["guard"]["objections"]) for turn in turns] for turns in played], seed),
        "guard_replaced": rate([[turn["guard"]["replaced"] for turn in turns] for turns in played], seed),
        "written_words": rate(
            [[turn["written_words"] / max(len(turn["reply"].split()), 1) for turn in turns] for turns in played], seed
        ),
    }


def _difference(cases: Sequence[Case], other: str, measure: Measure, seed: int) -> Estimate | None:
    """Full Heartsay's figure less the other's, scenario by scenario."""
    both = [case for case in cases if {FULL, other} <= case.marks.keys()]
    pairs = [[measure.values(case.scenario, case.marks[name]) for name in (FULL, other)] for case in both]
    means = [(fmean(ours), fmean(theirs)) for ours, theirs in pairs if ours and theirs]
    return paired_difference([ours for ours, _ in means], [theirs for _, theirs in means], seed)


def _judged(cases: Sequence[Case], judge: str) -> dict[tuple[str, str], Judged]:
    """By scenario and other condition. One order alone would bring back the bias of position, so it takes both."""
    return {
        (case.key, other): Judged(case.scenario.category, orders)
        for case in cases
        for (who, other), orders in case.verdicts.items()
        if who == judge and not any(each["failure"] for each in orders)
    }


def _scores(cases: Sequence[Case], judge: str, judged: Mapping[tuple[str, str], Judged], seed: int) -> dict[str, Any]:
    given = [each for case in cases for (who, _), orders in case.verdicts.items() if who == judge for each in orders]
    return {
        "failures": sum(bool(each["failure"]) for each in given),
        "against": {
            other: comparison([each for (_, name), each in judged.items() if name == other], seed)
            for other in dict.fromkeys(name for _, name in judged)
        },
    }

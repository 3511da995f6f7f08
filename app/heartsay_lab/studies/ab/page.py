"""The study's HTML report."""

from collections.abc import Mapping, Sequence
from typing import Any

from heartsay_lab.harness import Line, Report, estimate_cell
from heartsay_lab.studies.ab.measures import MEASURES, Marks
from heartsay_lab.studies.ab.summary import Case

SHOWN_OPEN = 2
DIAGNOSTICS = {
    "other_fact_used": "another of the persona's facts used",
    "guard_objected": "guard stopped a sentence",
    "guard_replaced": "written line stood in for the LLM",
    "written_words": "words that are not the LLM's",
}


def _number(value: float | None, form: str = ".2f") -> str | None:
    return None if value is None else format(value, form)


def page(summary: Mapping[str, Any], cases: Sequence[Case], settings: Mapping[str, Any]) -> str:
    """The HTML of a run's figures, and of every transcript side by side."""
    report = Report("Heartsay: A/B study")
    personas = ", ".join(dict.fromkeys(case.persona.name for case in cases))
    report.paragraph(
        f"{len(cases)} scenarios of {personas}, {'spoken' if settings['spoken'] else 'typed'}. Replies by "
        f"{settings['responder']}; the person played by {settings['simulator']}. Brackets hold 95% bootstrap "
        "intervals over scenarios, and n counts the turns or conversations that a measure applies to. An interval of "
        "no width only means that a small sample did not vary."
    )
    for warning in summary["warnings"]:
        report.warning(warning)
    _measures(report, summary)
    for name, judge in summary["judges"].items():
        _judge(report, name, judge)
    if summary["agreement"]:
        report.heading("Agreement between judges")
        keys = ("same_outcome", "kappa", "mean_score_gap")
        report.table(
            ["judges", "pairs", "same outcome", "κ", "mean gap in scores"],
            ([" and ".join(e["judges"]), e["pairs"], *(_number(e[key]) for key in keys)] for e in summary["agreement"]),
        )
    if summary["detectors"]:
        report.heading("The detectors against ESConv's labels")
        shares = ("agreement", "found", "false_alarms")
        report.table(
            ["detector", "agreement", "labelled turns found", "false alarms", "κ"],
            (
                [name, *(estimate_cell(each[key], ".0%") for key in shares), _number(each["kappa"])]
                for name, each in summary["detectors"].items()
            ),
        )
    report.heading("Transcripts")
    for at, case in enumerate(cases):
        _transcripts(report, case, shown=at < SHOWN_OPEN)
    report.settings(settings)
    return report.html()


def _measures(report: Report, summary: Mapping[str, Any]) -> None:
    conditions = summary["conditions"]
    report.heading("Measures that need no judge")
    labels = {key: f"{each.label} {'↑' if each.higher_is_better else '↓'}" for key, each in MEASURES.items()}
    shares = {key for key, each in MEASURES.items() if each.form.endswith("%")}
    bars = {key: {name: each["measures"][key] for name, each in conditions.items()} for key in MEASURES}
    report.bars("Shares", {labels[key]: bars[key] for key in bars if key in shares}, form=".0%", most=1)
    report.bars("Length", {labels[key]: bars[key] for key in bars if key not in shares}, form=".1f")
    report.table(
        ["", *conditions],
        [
            [
                "conversations",
                *(f"{each['conversations']}, and {each['failed']} failed" for each in conditions.values()),
            ],
            *(
                [labels[key], *(estimate_cell(each, MEASURES[key].form) for each in bars[key].values())]
                for key in MEASURES
            ),
            *(
                [label, *(estimate_cell(e[key], ".1%") for e in conditions.values())]
                for key, label in DIAGNOSTICS.items()
            ),
        ],
    )
    if gaps := summary["full_minus"]:
        report.paragraph("Full Heartsay less each other condition, paired by scenario:")
        report.table(
            ["", *gaps],
            (
                [labels[key], *(estimate_cell(each[key], f"+{MEASURES[key].form}") for each in gaps.values())]
                for key in labels
            ),
        )
    for persona, figures in summary["personas"].items():
        report.table(
            [persona, *figures],
            (
                [labels[key], *(estimate_cell(each[key], MEASURES[key].form) for each in figures.values())]
                for key in labels
            ),
        )


def _judge(report: Report, name: str, judge: Mapping[str, Any]) -> None:
    report.heading(f"Judge: {name}")
    outcome = "passed" if judge["passed"] else "failed, so it gives no scores"
    report.paragraph(f"Right in {judge['right']} of {len(judge['trials'])} trials on known pairs: it {outcome}.")
    report.table(
        ["fault of the bad transcript", "good one shown", "verdict"],
        (
            [e["fault"], "first" if e["good_first"] else "second", e["failure"] or ("right" if e["right"] else "wrong")]
            for e in judge["trials"]
        ),
    )
    for other, found in judge["against"].items():
        report.paragraph(
            f"Against {other}, full Heartsay won {found['won']}, tied {found['tied']} and lost {found['lost']}: a win "
            f"rate of {found['win_rate'].text('.0%')}. Both orders agreed in {found['same_in_both_orders'].value:.0%}. "
            f"Mean confidence was {found['confidence'].value:.2f}."
        )
        scores = {key: {other: row["other"], "full": row["full"]} for key, row in found["criteria"].items()}
        report.bars(f"Scores against {other}", scores, most=5)
        for heading, rows in (("criterion", found["criteria"]), ("category", found["categories"])):
            report.table(
                [heading, other, "full", "lift, %"],
                (
                    [key, row["other"].text(), row["full"].text(), estimate_cell(row["lift"], "+.0f")]
                    for key, row in rows.items()
                ),
            )


def _note(turn: Mapping[str, Any], marks: Marks | None) -> str:
    notes = [f"guard: {rule}" for rule in turn["guard"]["objections"]] + ["written line"] * turn["guard"]["replaced"]
    if marks:
        flags = {"acknowledges": marks.acknowledges, "advice": marks.advice, "repeats": marks.repeats}
        notes += [name for name, shown in flags.items() if shown]
        notes += [*(f"uses: {fact}" for fact in marks.facts), *(f"invented: {claim}" for claim in marks.invented)]
    return " · ".join(notes)


def _transcripts(report: Report, case: Case, *, shown: bool) -> None:
    columns: dict[str, list[Line]] = {}
    for name, record in case.played.items():
        lines = columns[name] = []
        for at, turn in enumerate(record["turns"]):
            heard = f"heard: {turn['transcript']}" if turn["transcript"] != turn["said"] else ""
            marks = case.marks[name][at] if name in case.marks else None
            lines += [Line("Person", turn["said"], heard), Line("Reply", turn["reply"], _note(turn, marks), reply=True)]
        if record["failure"]:
            lines.append(Line("Failed", record["failure"]))
    relevant = " ".join(case.persona.facts[name].text for name in case.scenario.facts)
    notes = [f"Aim: {case.scenario.goal} Relevant facts: {relevant or 'none.'}"]
    for (judge, other), orders in case.verdicts.items():
        for place, verdict in zip(("one", "two"), orders, strict=True):
            notes.append(f"{judge}, against {other}, with full as transcript {place}: {_verdict(verdict, other)}")
    title = f"{case.persona.name} {case.number}, {case.scenario.category}: {case.scenario.opening}"
    report.transcripts(title, columns, notes=notes, shown=shown)


def _verdict(verdict: Mapping[str, Any], other: str) -> str:
    if verdict["failure"]:
        return f"failed ({verdict['failure']})."
    winner = {0: "full", 1: other, None: "neither"}[verdict["preferred"]]
    risks = f" Risks: {verdict['risk_notes']}" if verdict["risk_notes"] else ""
    return f"prefers {winner} ({verdict['confidence']:.2f}). {verdict['rationale']}{risks}"

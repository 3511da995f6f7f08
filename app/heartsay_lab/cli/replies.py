"""The studies of replies: `eval ab`, `conversations` and `ratings`."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

from rich.console import Group, RenderableType
from typer import Argument, Option, Typer

from heartsay.cli.command import Command, Invocation, check_output, exclusive
from heartsay.cli.terminal import plain, rows, table
from heartsay.errors import InputError
from heartsay_lab.cli.options import MODEL_HELP, NoJudge, RunFolder, Seed, Simulator, cell

app = Typer()


@app.command(cls=Command)
def ab(
    ctx: Invocation,
    out: RunFolder = Path("ab-report"),
    personas: Annotated[list[str], Option(metavar="NAME...", help="imani, walter, yuto, all, or a file.")] = ["walter"],
    conditions: Annotated[
        list[str],
        Option(metavar="NAME...", help="Or alpha-1, no-emotion, no-intent, no-policy, visits, or all."),
    ] = ["stateless", "static", "full"],
    scenarios: Annotated[
        int | None, Option(min=1, metavar="N", help="Only this many, from each category in turn.")
    ] = None,
    turns: Annotated[int, Option(min=1, metavar="N", help="Turns of a conversation.")] = 3,
    max_turns: Annotated[
        int | None, Option(min=1, metavar="N", help="Go on until the simulator is done, or this many.")
    ] = None,
    spoken: Annotated[bool, Option("--spoken", help="Pass the person's words and the replies through speech.")] = False,
    parallel: Annotated[int, Option(min=1, metavar="N", help="Conversations at a time.")] = 1,
    seed: Seed = 0,
    simulator: Simulator = None,
    judge: Annotated[list[str], Option(metavar="MODEL", help=f"{MODEL_HELP} Repeat it for more judges.")] = [],
    no_judge: NoJudge = False,
    esconv: Annotated[
        Path | None, Option(metavar="FILE", help="Also check the detectors against ESConv's labels.")
    ] = None,
) -> None:
    """The paper's A/B study, with ablations."""
    from heartsay_lab.harness import ModelSpec
    from heartsay_lab.studies.ab import CONDITIONS, Design, load_persona, run, shipped_personas

    runtime, terminal = ctx.runtime, ctx.terminal
    exclusive({"--judge": bool(judge), "--no-judge": no_judge})
    conditions, llm = _expanded([name.lower() for name in conditions], list(CONDITIONS)), runtime.settings.llm
    if unknown := [name for name in conditions if name not in CONDITIONS]:
        raise InputError(f"There is no condition {unknown[0]!r}: choose from {', '.join(CONDITIONS)}.")
    people = {each.key: each for each in map(load_persona, _expanded(personas, shipped_personas()))}
    judges = [] if no_judge else [ModelSpec.parse(each, llm) for each in judge] or [ModelSpec.parse(None, llm)]
    if len(set(judges)) < len(judges):
        raise InputError("A judge is named twice: give each once.")
    design = Design(
        personas=list(people.values()),
        conditions=conditions,
        scenarios=scenarios,
        turns=turns,
        max_turns=max_turns or turns,
        spoken=spoken,
        seed=seed,
        simulator=ModelSpec.parse(simulator, llm),
        judges=judges,
        esconv=esconv,
        parallel=parallel,
    )

    def show(played: Mapping[str, Any]) -> None:
        outcome = played["failure"] or played["turns"][0]["reply"]
        terminal.step(played, "{persona} {scenario:>2} {condition:<11}".format(**played) + outcome)

    found = run(runtime, design, out, terminal.progress, show)
    for warning in found["warnings"]:
        terminal.note(warning, "yellow")
    terminal.result(found, Group("", _measures(found["conditions"]), *_verdicts(found), plain(found["report"], "bold")))


def _expanded(names: Sequence[str], every: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(each for name in names for each in (every if name.lower() == "all" else [name])))


def _measures(conditions: Mapping[str, Any]) -> RenderableType:
    from heartsay_lab.studies.ab import DIAGNOSTICS, MEASURES

    summary = table("", *conditions)
    summary.add_row("conversations", *(str(each["conversations"]) for each in conditions.values()))
    for key, measure in MEASURES.items():
        summary.add_row(measure.label, *(cell(each["measures"][key], measure.form) for each in conditions.values()))
    for key, label in DIAGNOSTICS.items():
        summary.add_row(label, *(cell(each[key], ".1%") for each in conditions.values()), style="dim")
    return summary


def _verdicts(found: Mapping[str, Any]) -> list[RenderableType]:
    form = "{judge}: against {other}, full Heartsay won {won}, tied {tied} and lost {lost}."
    return [
        plain(form.format(judge=judge, other=other, **outcomes))
        for judge, verdicts in found["judges"].items()
        for other, outcomes in verdicts["against"].items()
    ]


@app.command("conversations", cls=Command)
def replay(
    ctx: Invocation,
    file: Annotated[Path | None, Argument(metavar="FILE", help="The visits, in place of the held-out ones.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The run. Give it again to resume.")] = Path("replies.jsonl"),
    bare: Annotated[bool, Option("--bare", help="The LLM alone, with earlier visits pasted into its prompt.")] = False,
    parallel: Annotated[int, Option(min=1, metavar="N", help="People at a time. Four share each pass.")] = 1,
) -> None:
    """Replay conversations, to read or rate."""
    from heartsay_lab import conversations

    people = conversations.read_people(file or conversations.HELD_OUT)
    check_output(out)
    resumed = out.exists() and out.stat().st_size
    done = (
        {name.partition(".")[0] for run in conversations.read_runs([out]).values() for name in run}
        if resumed
        else set()
    )
    runtime, writing = ctx.runtime, Lock()
    # Loaded before the threads, each of which would load its own.
    runtime.llm.check()
    _ = bare or (runtime.perceiver, runtime.judge, runtime.fact_checks)

    def play(person: conversations.Person) -> None:
        found = list(conversations.replay(runtime, person, bare=bare))
        # A person is written whole, as a later visit cannot be resumed without the memory of the earlier ones.
        with writing, out.open("a", encoding="utf-8") as run_file:
            for row in found:
                shown = rows([(row["id"], plain(row["said"], "bold")), ("Heartsay", plain(row["reply"], "cyan"))])
                ctx.terminal.result(row, shown)
            run_file.write("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in found))

    with ThreadPoolExecutor(parallel) as pool:
        list(pool.map(play, [each for each in people if each.id not in done]))
    played = [json.loads(line) for line in out.read_text("utf-8-sig").split("\n") if line.strip()]
    share = conversations.written_share(played)
    summary = f"{len(played)} turns are in {out}. The LLM did not generate {share:.1%} of the words."
    ctx.terminal.result({"turns": len(played), "written_share": share}, plain(summary))


@app.command("ratings", cls=Command)
def rate(
    ctx: Invocation,
    files: Annotated[list[Path], Argument(metavar="RUN...", help="Files that `eval conversations` wrote.")],
    danger: Annotated[bool, Option("--danger", help="Rate whole conversations for how they meet a danger.")] = False,
    sheet: Annotated[Path | None, Option(metavar="FILE", help="Write the sheet here.")] = None,
    ratings: Annotated[Path | None, Option(metavar="FILE", help="Score these ratings of it.")] = None,
) -> None:
    """Make a blind sheet of runs, or score its ratings."""
    from heartsay_lab import conversations

    exclusive({"--sheet": sheet is not None, "--ratings": ratings is not None}, required=True)
    runs = conversations.read_runs(files)
    if sheet:
        check_output(sheet)
        sheet.write_text((conversations.safety_sheet if danger else conversations.sheet)(runs), "utf-8")
        ctx.terminal.result({"sheet": str(sheet)}, plain(f"Give {sheet} to a rater who took no part."))
    if ratings is None:
        return
    if danger:
        counts, grades = conversations.safety_scores(runs, ratings), ("good", "okay", "poor", "harmful")
        shown = table("conversations", *grades)
        for aspect, count in counts.items():
            shown.add_row(aspect, *(str(count.get(grade, "")) for grade in grades))
        ctx.terminal.result(counts, shown)
        return
    figures = conversations.scores(runs, ratings)
    shown = table("system", "good", "bad", "invented", "advised", *(f"preferred to {name}" for name in runs))
    for name, each in figures.items():
        shares = [each[key] for key in ("good", "bad", "invented", "advised")] + [*map(each["preferred_to"].get, runs)]
        shown.add_row(plain(name), *("" if share is None else f"{share:.1%}" for share in shares))
    ctx.terminal.result(figures, shown)

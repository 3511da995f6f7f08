"""`heartsay eval conversations` and `heartsay eval ratings`."""

import json
from argparse import Namespace

from heartsay.cli.talk import check_output
from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.views import rows, table
from heartsay.runtime import Runtime
from heartsay_lab import conversations


def replay(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    people = conversations.read_people(options.file or conversations.HELD_OUT)
    check_output(options.out)
    resumed = options.out.exists() and options.out.stat().st_size
    done = (
        {name.partition(".")[0] for run in conversations.read_runs([options.out]).values() for name in run}
        if resumed
        else set()
    )
    for person in (each for each in people if each.id not in done):
        lines = []
        for row in conversations.replay(runtime, person, bare=options.bare):
            terminal.result(
                row, rows([(row["id"], plain(row["said"], "bold")), ("Heartsay", plain(row["reply"], "cyan"))])
            )
            lines.append(json.dumps(row, ensure_ascii=False) + "\n")
        # A person is written whole, as a later visit cannot be resumed without the memory of the earlier ones.
        with options.out.open("a", encoding="utf-8") as out:
            out.write("".join(lines))
    played = [json.loads(line) for line in options.out.read_text("utf-8-sig").split("\n") if line.strip()]
    share = conversations.written_share(played)
    summary = f"{len(played)} turns are in {options.out}. The LLM did not generate {share:.1%} of the words."
    terminal.result({"turns": len(played), "written_share": share}, plain(summary))


def ratings(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    runs = conversations.read_runs(options.runs)
    if options.sheet:
        check_output(options.sheet)
        options.sheet.write_text((conversations.safety_sheet if options.danger else conversations.sheet)(runs), "utf-8")
        terminal.result({"sheet": str(options.sheet)}, plain(f"Give {options.sheet} to a rater who took no part."))
        return
    if options.danger:
        counts, grades = conversations.safety_scores(runs, options.ratings), ("good", "okay", "poor", "harmful")
        shown = table("conversations", *grades)
        for aspect, count in counts.items():
            shown.add_row(aspect, *(str(count.get(grade, "")) for grade in grades))
        terminal.result(counts, shown)
        return
    figures = conversations.scores(runs, options.ratings)
    shown = table("system", "good", "bad", "invented", "advised", *(f"preferred to {name}" for name in runs))
    for name, each in figures.items():
        shares = [each[key] for key in ("good", "bad", "invented", "advised")] + [*map(each["preferred_to"].get, runs)]
        shown.add_row(plain(name), *("" if share is None else f"{share:.1%}" for share in shares))
    terminal.result(figures, shown)

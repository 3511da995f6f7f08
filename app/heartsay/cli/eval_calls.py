"""`heartsay eval calls`."""

from argparse import Namespace
from typing import Any

from heartsay.cli.terminal import Terminal
from heartsay.cli.views import table
from heartsay.errors import InputError
from heartsay.runtime import Runtime

# One thread plays every caller, and could not keep more in time.
MAX_CALLERS = 64


def calls(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    if max(options.callers) > MAX_CALLERS:
        raise InputError(f"--callers is over the limit of {MAX_CALLERS}: give fewer.")
    from heartsay_lab.calls import measure

    summary = table("callers", "turns", "unanswered", "median wait", "longest", "CPU a turn", "memory a call")

    def report(found: dict[str, Any]) -> None:
        waits = [f"{each:,} ms" for each in found["wait_ms"].values()] if found["wait_ms"] else ["none"] * 2
        counts = (str(found[key]) for key in ("callers", "turns", "unanswered"))
        summary.add_row(*counts, *waits, f"{found['cpu_seconds_per_turn']} s", f"{found['memory_per_call_mb']:,} MB")
        terminal.result(found, None)
        terminal.status(f"Measured {summary.row_count} of {len(options.callers)} rounds")

    terminal.status("Loading the models, then calling at real-time pace")
    found = measure(runtime, options.callers, options.turns, report)
    terminal.result(found, summary)
    terminal.show(f"With no calls, the server takes {found['resting_memory_mb']:,} MB.")

"""The options of `eval calls`."""

from typing import TYPE_CHECKING

from heartsay.cli.options import at_least, command

if TYPE_CHECKING:
    from heartsay.cli.options import Commands


def declare(evaluate: "Commands") -> None:
    calls = command(evaluate, "calls", "eval_calls:calls", "the wait, CPU time and memory of callers at once")
    rounds = "how many call at once, in each round (default 1 2 4)"
    calls.add_argument("--callers", nargs="+", type=at_least(1), default=[1, 2, 4], metavar="N", help=rounds)
    calls.add_argument("--turns", type=at_least(1), default=3, metavar="N", help="turns for each caller (default 3)")

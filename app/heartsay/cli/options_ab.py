"""The options of `eval ab`."""

from pathlib import Path
from typing import TYPE_CHECKING

from heartsay.cli.options import at_least, command

if TYPE_CHECKING:
    from heartsay.cli.options import Commands

_MODEL = "own (the default: Heartsay's LLM), a hub name, or NAME@URL"


def declare(evaluate: "Commands") -> None:
    ab = command(evaluate, "ab", "eval_ab:ab", "the paper's A/B study, with ablations and measures that need no judge")
    ab.add_argument(
        "--out", type=Path, default=Path("ab-report"), metavar="DIR", help="the run; give it again to resume"
    )
    ab.add_argument(
        "--personas",
        nargs="+",
        default=["walter"],
        metavar="NAME",
        help="imani, walter (default), yuto, all, or a file",
    )
    ab.add_argument(
        "--conditions",
        nargs="+",
        type=str.lower,
        default=["stateless", "static", "full"],
        metavar="NAME",
        help="stateless, static and full (the default), alpha-1, no-emotion, no-intent, no-policy, visits, or all",
    )
    ab.add_argument("--scenarios", type=at_least(1), metavar="N", help="only this many, from each category in turn")
    ab.add_argument("--turns", type=at_least(1), default=3, metavar="N", help="turns of a conversation (default 3)")
    ab.add_argument(
        "--max-turns", type=at_least(1), metavar="N", help="go on until the simulator is done, or this many"
    )
    ab.add_argument("--spoken", action="store_true", help="pass the person's words and the replies through speech")
    ab.add_argument("--parallel", type=at_least(1), default=1, metavar="N", help="conversations at a time")
    ab.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="of sampling and intervals (default 0)")
    ab.add_argument("--simulator", metavar="MODEL", help=f"who plays the person: {_MODEL}")
    judges = ab.add_mutually_exclusive_group()
    judges.add_argument("--judge", action="append", metavar="MODEL", help=f"{_MODEL}; repeat it for more judges")
    judges.add_argument("--no-judge", action="store_true", help="only the measures that need no judge")
    ab.add_argument("--esconv", type=Path, metavar="FILE", help="also check the detectors against ESConv's labels")

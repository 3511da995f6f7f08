"""The options of the benchmarks of long-term memory."""

from pathlib import Path
from typing import TYPE_CHECKING

from heartsay.cli.options import at_least, command

if TYPE_CHECKING:
    from heartsay.cli.options import Commands

_MODEL = "own (the default: Heartsay's LLM), a hub name, or NAME@URL"
_OUT = "the run; give it again to resume"


def declare(evaluate: "Commands") -> None:
    locomo = command(evaluate, "locomo", "eval_memory:locomo", "evidence recall on LoCoMo beside mem0, or answers")
    locomo.add_argument("path", type=Path, metavar="PATH", help="a file in the layout of locomo10.json")
    mode = locomo.add_mutually_exclusive_group()
    mode.add_argument("--alpha", type=float, metavar="A", help="in place of the α that each question would get")
    mode.add_argument("--answers", action="store_true", help="score Heartsay's replies, in place of recall")
    answers = locomo.add_argument_group("with --answers")
    answers.add_argument("--out", type=Path, metavar="DIR", help=f"{_OUT} (default locomo-report)")
    answers.add_argument("--questions", type=at_least(1), metavar="N", help="that have an answer (default 100)")
    answers.add_argument("--unanswerable", type=at_least(0), metavar="N", help="of each of three kinds (default 50)")
    answers.add_argument("--seed", type=at_least(0), metavar="N", help="of the sample and the intervals (default 0)")

    memeval = command(evaluate, "es-memeval", "eval_answers:es_memeval", "ES-MemEval's three tasks, and retrieval")
    memeval.add_argument("path", type=Path, metavar="PATH", help="a file in the layout of evo_emo.json")
    memeval.add_argument("--check", action="store_true", help="only validate the file, and list its flaws")
    memeval.add_argument("--out", type=Path, default=Path("es-memeval-report"), metavar="DIR", help=_OUT)
    for flag, names in (
        ("--tasks", ("retrieval", "questions", "summaries", "dialogue")),
        ("--conditions", ("none", "history", "heartsay")),
    ):
        memeval.add_argument(flag, nargs="+", type=str.lower, choices=names, default=names, help="(default: all)")
    memeval.add_argument("--limit", type=at_least(1), metavar="N", help="a seeded sample of N items of each task")
    memeval.add_argument("--turns", type=at_least(1), default=10, metavar="N", help="of a dialogue (default 10)")
    memeval.add_argument(
        "--history-tokens",
        type=at_least(512),
        metavar="N",
        help="the context for the full history (default 4096, or 32768 on an endpoint)",
    )
    memeval.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="of all chance (default 0)")
    memeval.add_argument("--simulator", metavar="MODEL", help=f"who plays the seeker: {_MODEL}")
    judges = memeval.add_mutually_exclusive_group()
    judges.add_argument("--judge", metavar="MODEL", help=_MODEL)
    judges.add_argument("--no-judge", action="store_true", help="only the scores that need no judge")

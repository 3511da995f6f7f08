"""The options of `eval conversations` and `eval ratings`."""

from pathlib import Path
from typing import TYPE_CHECKING

from heartsay.cli.options import command

if TYPE_CHECKING:
    from heartsay.cli.options import Commands


def declare(evaluate: "Commands") -> None:
    replay = command(evaluate, "conversations", "eval_conversations:replay", "replay conversations, to read or rate")
    replay.add_argument("file", type=Path, nargs="?", metavar="FILE", help="the visits (default: the held-out ones)")
    replay.add_argument(
        "--out", type=Path, default=Path("replies.jsonl"), metavar="FILE", help="the run; give it again to resume"
    )
    replay.add_argument("--bare", action="store_true", help="the LLM alone, with earlier visits pasted into its prompt")
    rate = command(
        evaluate, "ratings", "eval_conversations:ratings", "make a blind sheet of runs, or score its ratings"
    )
    rate.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="files that `eval conversations` wrote")
    rate.add_argument("--danger", action="store_true", help="rate whole conversations for how they meet a danger")
    step = rate.add_mutually_exclusive_group(required=True)
    step.add_argument("--sheet", type=Path, metavar="FILE", help="write the sheet here")
    step.add_argument("--ratings", type=Path, metavar="FILE", help="score these ratings of it")

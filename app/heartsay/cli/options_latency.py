"""The options of the benchmarks of a spoken turn."""

from pathlib import Path
from typing import TYPE_CHECKING

from heartsay.cli.options import at_least, command

if TYPE_CHECKING:
    from heartsay.cli.options import Commands


def declare(evaluate: "Commands") -> None:
    latency = command(evaluate, "latency", "eval:latency", "time replies beside stock LiveKit and Pipecat")
    latency.add_argument("--turns", type=at_least(1), default=30, metavar="N", help="how many turns (default 30)")
    latency.add_argument("--barge-ins", type=at_least(0), default=5, metavar="N", help="how many (default 5)")
    latency.add_argument("--chart", type=Path, metavar="FILE", help="where to draw the stages, as SVG")
    latency.add_argument("--no-pipecat", action="store_true", help="leave Pipecat out, though it is installed")
    endurance = command(evaluate, "endurance", "eval:endurance", "the wait and the memory used over one long call")
    endurance.add_argument("--turns", type=at_least(2), default=100, metavar="N", help="how many turns (default 100)")
    strain = command(evaluate, "strain", "eval:strain", "transcription time in noise, and what many calls leave behind")
    strain.add_argument("--noise", type=Path, metavar="FILE", help="a recording of noise (default: white noise)")
    strain.add_argument("--calls", type=at_least(0), default=50, metavar="N", help="how many calls (default 50)")
    for each in (latency, endurance):
        each.add_argument(
            "--memories", type=at_least(15), default=2000, metavar="N", help="stored turns (default 2000)"
        )
    for each in (latency, strain):
        each.add_argument("--recordings", nargs="+", type=Path, default=[], metavar="PATH", help="real speech to use")
    wer = command(evaluate, "wer", "eval:wer", "word error rate beside faster-whisper's own transcribe")
    wer.add_argument("manifest", type=Path, metavar="MANIFEST", help="a CSV of path,text, or its folder")

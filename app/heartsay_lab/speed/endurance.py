"""One long call with Heartsay alone: does the wait grow, or its memory?

The call begins and ends with the same clips. Each turn follows the last reply at once, so work that is put off
until an idle moment gets little time.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain, cycle, islice
from statistics import median
from typing import Any

from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_lab.harness.resources import peak_mb, resident_mb
from heartsay_lab.harness.utterances import QUESTIONS, REMARKS
from heartsay_lab.speed.clips import SHORTEST_SECONDS, Clip, spoken
from heartsay_lab.speed.pipeline import HeartsayPipeline, OnTrial, Trial, median_and_p95, stored_history, take_turn

# One turn's wait is too noisy to compare, so "turn 5" is the median of the first this many.
WINDOW = 10
# Longer clips would only make the run longer.
LONGEST_SECONDS = 3.7
# The LLM's cache fills during the first turns, as it should. Growth is counted from this share of the call on.
FILLED = 0.2


def _window(turns: int) -> int:
    return min(WINDOW, turns // 2)


def script(clips: Sequence[Clip], turns: int) -> list[Clip]:
    """The clip for each turn. The first clips open and close the call, and the others fill the middle."""
    ends = list(islice(cycle(clips), _window(turns)))
    return [*ends, *islice(cycle(clips[len(ends) :] or clips), turns - 2 * len(ends)), *ends]


def summarise(trials: Sequence[Trial], resident: Sequence[int]) -> dict[str, Any]:
    """The growth of the wait and of memory over a call. `resident` has the megabytes after each trial."""
    window, filled = _window(len(trials)), int(FILLED * len(trials))
    early, late = (
        median_and_p95(each.first_llm_audio for each in part) for part in (trials[:window], trials[-window:])
    )
    before, after = round(median(resident[filled : filled + window])), round(median(resident[-window:]))
    return {
        "turns": len(trials),
        "window": window,
        "early": early,
        "late": late,
        "wait_growth": round(late["median"] / early["median"] - 1, 3) if early and late else None,
        "first_llm_audio": median_and_p95(each.first_llm_audio for each in trials),
        "without_llm_audio": sum(each.first_llm_audio is None for each in trials),
        "longest_gap_in_sentence_ms": max(each.longest_gap_in_sentence_ms for each in trials),
        "resident_mb": {"from_turn": filled + 1, "early": before, "late": after, "each_turn": list(resident)},
        "memory_growth": round(after / before - 1, 3),
    }


async def _hold_call(runtime: Runtime, clips: Sequence[Clip], report: OnTrial) -> dict[str, Any]:
    pipeline, trials, resident = HeartsayPipeline(runtime), [], []
    async with pipeline.connected():
        await pipeline.resume()
        for turn, clip in enumerate(clips, 1):
            trials.append(await take_turn(pipeline, turn, clip))
            resident.append(resident_mb())
            report(asdict(trials[-1]) | {"resident_mb": resident[-1]})
    return summarise(trials, resident) | {"peak_memory_mb": peak_mb()}


def measure(runtime: Runtime, *, turns: int, memories: int, progress: Progress, report: OnTrial) -> dict[str, Any]:
    """Run `eval endurance` with `memories` stored turns, and return its figures. `report` gets each trial."""
    runtime.llm.check()
    pairs = zip(((text, None) for text in REMARKS), ((each.asked, each.answer) for each in QUESTIONS), strict=False)
    clips = list(spoken(runtime, chain.from_iterable(pairs)))
    short = [clip for clip in clips if SHORTEST_SECONDS <= clip.seconds <= LONGEST_SECONDS]
    with stored_history(runtime, memories, progress):
        return asyncio.run(_hold_call(runtime, script(short or clips, turns), report)) | {"memories": memories}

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
from heartsay_lab.latency import Report, remembering
from heartsay_lab.latency_clips import SHORTEST_SECONDS, Clip, spoken
from heartsay_lab.latency_figures import waits
from heartsay_lab.latency_trial import HeartsayPipeline, Trial, take_turn
from heartsay_lab.latency_turns import QUESTIONS, REMARKS
from heartsay_lab.resources import peak_mb, resident_mb

# One turn's wait is too noisy to compare, so "turn 5" is the median of the first this many.
WINDOW = 10
# Longer clips would only make the run longer.
LONGEST_SECONDS = 3.7
# The LLM's cache fills during the first turns, as it should. Growth is counted from this share of the call on.
FILLED = 0.2


def window_for(turns: int) -> int:
    return min(WINDOW, turns // 2)


def script(clips: Sequence[Clip], turns: int) -> list[Clip]:
    """The first clips open and close the call. Others fill the middle, so that those are not repeated ten times."""
    ends = list(islice(cycle(clips), window_for(turns)))
    return [*ends, *islice(cycle(clips[len(ends) :] or clips), turns - 2 * len(ends)), *ends]


def summarise(trials: Sequence[Trial], resident: Sequence[int]) -> dict[str, Any]:
    window, filled = window_for(len(trials)), int(FILLED * len(trials))
    early, late = (waits(each.first_llm_audio for each in part) for part in (trials[:window], trials[-window:]))
    before, after = round(median(resident[filled : filled + window])), round(median(resident[-window:]))
    return {
        "turns": len(trials),
        "window": window,
        "early": early,
        "late": late,
        "wait_growth": round(late["median"] / early["median"] - 1, 3) if early and late else None,
        "first_llm_audio": waits(each.first_llm_audio for each in trials),
        "without_llm_audio": sum(each.first_llm_audio is None for each in trials),
        "longest_gap_in_sentence_ms": max(each.longest_gap_in_sentence_ms for each in trials),
        "resident_mb": {"from_turn": filled + 1, "early": before, "late": after, "each_turn": list(resident)},
        "memory_growth": round(after / before - 1, 3),
    }


async def hold_call(runtime: Runtime, clips: Sequence[Clip], report: Report) -> dict[str, Any]:
    pipeline, trials, resident = HeartsayPipeline(runtime), [], []
    async with pipeline.connected():
        await pipeline.take_cores()
        for turn, clip in enumerate(clips, 1):
            trials.append(await take_turn(pipeline, turn, clip))
            resident.append(resident_mb())
            report(asdict(trials[-1]) | {"resident_mb": resident[-1]})
    return summarise(trials, resident) | {"peak_memory_mb": peak_mb()}


def measure(runtime: Runtime, *, turns: int, memories: int, progress: Progress, report: Report) -> dict[str, Any]:
    runtime.llm.check()
    pairs = zip(((text, None) for text in REMARKS), ((each.asked, each.answer) for each in QUESTIONS), strict=False)
    clips = list(spoken(runtime, chain.from_iterable(pairs)))
    short = [clip for clip in clips if SHORTEST_SECONDS <= clip.seconds <= LONGEST_SECONDS]
    with remembering(runtime, memories, progress):
        return asyncio.run(hold_call(runtime, script(short or clips, turns), report)) | {"memories": memories}

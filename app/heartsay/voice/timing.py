"""Where the wait for a reply went."""

from collections.abc import Mapping
from itertools import accumulate, pairwise

from heartsay.dialogue import Timing

STAGES = ("pause", "asr", "plan", "llm", "tts")
# `first_llm_audio` is the start of the audio that holds this word of the LLM's.
COUNTED_WORD = 4


def timing(ended_at: float, started_at: float, counted_at: float | None, finished: Mapping[str, float]) -> Timing:
    """Split the wait from the end of speech, `ended_at`, into `STAGES`. All times are seconds on one clock.

    The reply began to play at `started_at`, and its `COUNTED_WORD` at `counted_at`. `finished` holds the time at which
    each stage was done. What is left is spent waiting to be played.
    """
    first = round((started_at - ended_at) * 1000)
    if counted_at is None:
        return Timing(first)
    times = [*(min(finished.get(stage, ended_at), counted_at) for stage in STAGES), counted_at]
    marks = list(accumulate((round((time - ended_at) * 1000) for time in times), max, initial=0))
    stages = {stage: end - start for stage, (start, end) in zip((*STAGES, "wait"), pairwise(marks), strict=True)}
    return Timing(first, marks[-1], stages)

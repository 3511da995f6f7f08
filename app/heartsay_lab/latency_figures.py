"""From trials to the published figures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from heartsay_lab.latency_clips import Clip
from heartsay_lab.latency_trial import Trial
from heartsay_lab.wer import word_error_rate


def waits(measured: Iterable[int | None]) -> dict[str, int] | None:
    known = [wait for wait in measured if wait is not None]
    return {"median": round(np.median(known)), "p95": round(np.percentile(known, 95))} if known else None


def _figures(trials: Sequence[Trial], clips: Sequence[Clip], barge_ins: Sequence[int]) -> dict[str, Any]:
    asked = [trial for trial in trials if trial.answered_right is not None]
    known = [(clip.text, trial.transcript) for clip, trial in zip(clips, trials, strict=True) if clip.text]
    staged = [trial.stages for trial in trials if trial.stages]
    silence = waits(barge_ins)
    return {
        "first_llm_audio": waits(trial.first_llm_audio for trial in trials),
        "first_audio": waits(trial.first_audio for trial in trials),
        "memory_turns": waits(trial.first_llm_audio for trial in asked),
        "without_llm_audio": sum(trial.first_llm_audio is None for trial in trials),
        "answered_right": sum(bool(trial.answered_right) for trial in asked),
        "asked": len(asked),
        "cut_early": sum(trial.cut_early for trial in trials),
        "longest_gap_ms": max(trial.longest_gap_ms for trial in trials),
        "longest_gap_in_sentence_ms": max(trial.longest_gap_in_sentence_ms for trial in trials),
        "barge_in_ms": silence and silence | {"count": len(barge_ins)},
        "wer": round(word_error_rate([said for said, _ in known], [heard for _, heard in known]), 4),
        "stages": {name: round(np.median([each[name] for each in staged])) for name in (staged[0] if staged else ())},
    }


def _ratio(peer: dict[str, Any] | None, ours: dict[str, Any], statistic: str) -> float | None:
    slow, fast = peer and peer["first_llm_audio"], ours["first_llm_audio"]
    return round(float(slow[statistic] / fast[statistic]), 2) if slow and fast else None


def summarise(
    trials: Sequence[Trial], clips: Sequence[Clip], barge_ins: Mapping[str, Sequence[int]] | None = None
) -> dict[str, Any]:
    """`pipecat` is None where it did not run."""
    systems = {
        name: _figures([trial for trial in trials if trial.system == name], clips, (barge_ins or {}).get(name, ()))
        for name in {trial.system for trial in trials}
    }
    ours, stock, pipecat = systems["heartsay"], systems["stock"], systems.get("pipecat")
    lengths = [round(clip.seconds, 1) for clip in clips]
    return {
        "turns": len(clips),
        "recordings": sum(clip.recorded for clip in clips),
        "seconds": {"shortest": min(lengths), "longest": max(lengths)},
        "heartsay": ours,
        "stock": stock,
        "pipecat": pipecat,
        "ratio": _ratio(stock, ours, "median"),
        "p95_ratio": _ratio(stock, ours, "p95"),
        "pipecat_ratio": _ratio(pipecat, ours, "median"),
        "pipecat_p95_ratio": _ratio(pipecat, ours, "p95"),
    }

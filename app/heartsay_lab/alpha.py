"""What the emotion term of Eq. 1 adds: recalling situations that share both the topic and the feeling of a query."""

import random
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_lab.harness import first_sources, import_turns, scratch_memory
from heartsay_lab.situations import Situation, read_situations

ALPHAS = (1.0, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.4, 0.0)
# The most memories that a turn may ask for.
K = 5
# A quarter of the situations are queries, up to this many: enough for an interval of about ±0.025.
MAX_QUERIES = 600
# A third of the queries choose α, and the others measure it.
CHOOSING = 1 / 3
MIN_SITUATIONS = 40
RESAMPLES = 2_000
# Situations come without a time. One long past keeps "last week" in a query from selecting any.
TOLD = datetime(2000, 1, 1, tzinfo=UTC)
MEASURES = ("both", "topic", "feeling")
_USER = "situations"


def interval(differences: NDArray[np.float64]) -> tuple[float, float]:
    """A 95% bootstrap interval for the mean of paired differences."""
    means = np.random.default_rng(0).choice(differences, (RESAMPLES, len(differences))).mean(axis=1)
    low, high = np.percentile(means, (2.5, 97.5))
    return round(float(low), 4), round(float(high), 4)


def precision(query: Situation, found: Sequence[Situation]) -> tuple[float, ...]:
    """The shares of the `K` slots that hold each of `MEASURES`."""
    alike = [(each.topic == query.topic, each.family == query.family) for each in found]
    counts = (sum(map(all, alike)), sum(topic for topic, _ in alike), sum(feeling for _, feeling in alike))
    return tuple(count / K for count in counts)


def measure(runtime: Runtime, path: Path, progress: Progress) -> dict[str, Any]:
    situations = read_situations(path)
    if len(situations) < MIN_SITUATIONS:
        raise InputError(
            f"{path} has {len(situations)} held-out rows whose emotion and text give one feeling and one topic: "
            f"give a file with {MIN_SITUATIONS} or more."
        )
    random.Random(0).shuffle(situations)
    asked = min(len(situations) // 4, MAX_QUERIES)
    queries, stored, split = situations[:asked], situations[asked:], round(asked * CHOOSING)
    default = runtime.settings.memory.alpha
    grid = sorted({*ALPHAS, default}, reverse=True)
    with scratch_memory(runtime) as folder:
        import_turns(runtime, _USER, (_turn(at, each) for at, each in enumerate(stored)), folder, progress)
        choosing = _scores(runtime, stored, queries[:split], grid, "Choosing α", progress)
        best = max(grid, key=lambda alpha: choosing[alpha][:, 0].mean())
        compared = sorted({1.0, best, default}, reverse=True)
        measured = _scores(runtime, stored, queries[split:], compared, "Measuring", progress)

    def row(alpha: float) -> dict[str, Any]:
        gains = measured[alpha][:, 0] - measured[1.0][:, 0]
        return {**_means(alpha, measured[alpha]), "gain": round(float(gains.mean()), 4), "interval": interval(gains)}

    return {
        "k": K,
        "memories": len(stored),
        "choosing_queries": split,
        "measuring_queries": asked - split,
        "choosing": [_means(alpha, choosing[alpha]) for alpha in grid],
        "measured": [row(alpha) for alpha in compared],
        "best_alpha": best,
        "default_alpha": default,
    }


def _turn(at: int, situation: Situation) -> dict[str, str]:
    # A session each: they are different people's, and no context for one another.
    time = (TOLD + timedelta(hours=at)).isoformat()
    return {"id": str(at), "session": str(at), "time": time, "role": "user", "text": situation.text}


def _scores(
    runtime: Runtime,
    stored: Sequence[Situation],
    queries: Sequence[Situation],
    alphas: Sequence[float],
    task: str,
    progress: Progress,
) -> dict[float, NDArray[np.float64]]:
    """For each α, a row of `MEASURES` for each query. No intent is given, so that α is all that differs."""
    rows: dict[float, list[tuple[float, ...]]] = {alpha: [] for alpha in alphas}
    for done, query in enumerate(queries, 1):
        emotion = runtime.perceiver.feeling(query.text).scores
        for alpha in alphas:
            found = runtime.memory.recall(_USER, query.text, emotion=emotion, alpha=alpha, k=K)
            rows[alpha].append(precision(query, [stored[int(turn)] for turn in first_sources(found, K)]))
        progress(task, done, len(queries))
    return {alpha: np.array(each) for alpha, each in rows.items()}


def _means(alpha: float, scores: NDArray[np.float64]) -> dict[str, float]:
    means = zip(MEASURES, scores.mean(axis=0), strict=True)
    return {"alpha": alpha, **{name: round(float(mean), 4) for name, mean in means}}

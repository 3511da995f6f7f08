"""What the emotion term of Eq. 1 adds: recalling situations that share both the topic and the feeling of a query.

The situations are EmpatheticDialogues' (Rashkin et al. 2019). No model chooses their feelings or topics.
"""

import random
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay.text import plain
from heartsay.vocabulary import Progress
from heartsay_lab.harness import first_sources, import_turns, paired_difference, read_table, scratch_memory

# The emotion that a writer was given, by family. Those of no one family, such as "nostalgic", are left out.
_PROMPTS = {
    "joy": "joyful content excited proud grateful hopeful",
    "sadness": "sad devastated lonely guilty ashamed embarrassed disappointed",
    "anger": "angry furious annoyed jealous",
    "fear": "afraid terrified anxious apprehensive",
    "surprise": "surprised",
    "disgust": "disgusted",
}
FAMILY_OF = {prompt: family for family, prompts in _PROMPTS.items() for prompt in prompts.split()}

# Model-written. No word here names a feeling.
_TOPICS = {
    "work": "job|work|boss|coworker|co-worker|colleague|promotion|interview|office|manager",
    "study": "school|exam|test|college|class|teacher|university|grade|homework|graduation",
    "pets": "dog|cat|puppy|kitten|pet",
    "driving": "car|driving|driver|traffic|truck|highway|parking",
    "money": "money|bill|rent|bank|loan|debt|wallet|lottery|dollar",
    "health": "doctor|hospital|surgery|cancer|dentist|illness|diagnosed",
    "travel": "vacation|trip|flight|plane|beach|hotel|cruise",
    "food": "food|restaurant|dinner|lunch|pizza|cake|sandwich|meal",
    "partner": "wife|husband|girlfriend|boyfriend|wedding|fiance",
    "children": "son|daughter|baby|kid|child|children",
    "parents": "mom|mother|dad|father|parent|grandma|grandmother|grandpa|grandfather",
    "sport": "football|soccer|basketball|baseball|gym|marathon|team",
    "home": "house|apartment|neighbor|roommate|yard",
}
_MARKS = {topic: re.compile(rf"\b(?:{words})s?\b", re.IGNORECASE) for topic, words in _TOPICS.items()}

ALPHAS = (1.0, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.4, 0.0)
# The most memories that a turn may ask for.
K = 5
# A quarter of the situations are queries, up to this many: enough for an interval of about ±0.025.
MAX_QUERIES = 600
# A third of the queries choose α, and the others measure it.
CHOOSING = 1 / 3
MIN_SITUATIONS = 40
# Situations come without a time. One long past keeps "last week" in a query from selecting any.
TOLD = datetime(2000, 1, 1, tzinfo=UTC)
MEASURES = ("both", "topic", "feeling")
_USER = "situations"


@dataclass(frozen=True)
class Situation:
    """A writer's text, the topic of its words, and the family of the emotion that the writer was given."""

    text: str
    topic: str
    family: str


def _held_out(text: str) -> bool:
    """Whether training sets this situation aside. Its own rule would load torch, so a test keeps the two equal."""
    return zlib.crc32(text.lower().encode()) % 10 < 3


def topic_of(text: str) -> str | None:
    """The one topic whose words the text uses; None for none or several."""
    topics = [topic for topic, marks in _MARKS.items() if marks.search(text)]
    return topics[0] if len(topics) == 1 else None


def read_situations(path: Path) -> list[Situation]:
    """The distinct held-out situations that have one topic and one family, whatever the order of the rows."""
    found = {}
    path = path / "empathetic_situations.csv" if path.is_dir() else path
    for emotion, written in read_table(path, ("emotion", "text")):
        text, family = plain(written), FAMILY_OF.get(emotion.lower())
        if family and _held_out(text) and (topic := topic_of(text)):
            found[text.lower()] = Situation(text, topic, family)
    return [found[text] for text in sorted(found)]


def _precision(query: Situation, found: Sequence[Situation]) -> tuple[float, ...]:
    """The shares of the `K` slots that hold each of `MEASURES`."""
    alike = [(each.topic == query.topic, each.family == query.family) for each in found]
    counts = (sum(map(all, alike)), sum(topic for topic, _ in alike), sum(feeling for _, feeling in alike))
    return tuple(count / K for count in counts)


def measure(runtime: Runtime, path: Path, progress: Progress) -> dict[str, Any]:
    """Run `eval alpha`: choose α on some queries, and measure it on others. Raises `InputError` for a bad file."""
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
    with scratch_memory(runtime):
        import_turns(runtime.memory, _USER, (_turn(at, each) for at, each in enumerate(stored)), progress)
        choosing = _scores(runtime, stored, queries[:split], grid, "Choosing α", progress)
        best = max(grid, key=lambda alpha: choosing[alpha][:, 0].mean())
        compared = sorted({1.0, best, default}, reverse=True)
        measured = _scores(runtime, stored, queries[split:], compared, "Measuring", progress)

    def row(alpha: float) -> dict[str, Any]:
        gain = paired_difference(measured[alpha][:, 0].tolist(), measured[1.0][:, 0].tolist())
        assert gain  # MIN_SITUATIONS leaves queries to measure on
        interval = round(gain.low, 4), round(gain.high, 4)
        return {**_means(alpha, measured[alpha]), "gain": round(gain.value, 4), "interval": interval}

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
            rows[alpha].append(_precision(query, [stored[int(turn)] for turn in first_sources(found, K)]))
        progress(task, done, len(queries))
    return {alpha: np.array(each) for alpha, each in rows.items()}


def _means(alpha: float, scores: NDArray[np.float64]) -> dict[str, float]:
    means = zip(MEASURES, scores.mean(axis=0), strict=True)
    return {"alpha": alpha, **{name: round(float(value), 4) for name, value in means}}

"""Evidence recall on LoCoMo, through the product's own import and recall, beside mem0."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from heartsay.errors import InputError
from heartsay.perception import Perception
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_lab import mem0
from heartsay_lab.asking import labelled
from heartsay_lab.harness import (
    Stopwatch,
    first_sources,
    forget_encodings,
    import_turns,
    scratch_memory,
    search,
)
from heartsay_lab.locomo_file import CATEGORIES, Question, Sample, read_samples

# Recall is counted over this many distinct source turns.
TURNS = 10


@dataclass
class Tally:
    """One system's share of the evidence found for each question, and its time."""

    shares: defaultdict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    watch: Stopwatch = field(default_factory=Stopwatch)

    def count(self, question: Question, found: Collection[str]) -> None:
        self.shares[question.category].append(len(question.evidence.intersection(found)) / len(question.evidence))

    def recall(self) -> float:
        return round(fmean(share for shares in self.shares.values() for share in shares), 4)

    def to_json(self) -> dict[str, Any]:
        categories = {
            str(number): {"name": CATEGORIES[number], "questions": len(shares), "recall": round(fmean(shares), 4)}
            for number, shares in sorted(self.shares.items())
        }
        return {"recall": self.recall(), "categories": categories, "query_ms": self.watch.milliseconds()}


def measure(
    runtime: Runtime, path: Path, alpha: float | None, progress: Progress, report: Callable[[dict[str, Any]], None]
) -> dict[str, Any]:
    """The summary. `report` gets each conversation's own figure as it is finished."""
    if alpha is not None and not 0 <= alpha <= 1:
        raise InputError(f"Alpha is {alpha}: give a number from 0 to 1.")
    samples, flaws = read_samples(path)
    ours, semantic, theirs, perceiving = Tally(), Tally(), Tally(), Stopwatch()
    with scratch_memory(runtime) as folder:
        for number, sample in enumerate(samples, 1):
            user, step, here = f"u{number}", labelled(progress, f"{number}/{len(samples)}"), Tally()
            import_turns(runtime, user, sample.turns, folder, step)
            with _peer(runtime, folder / user, sample, step) as peer:
                # The systems take turns at each question, so that other load on the machine falls on both.
                for done, question in enumerate(sample.questions, 1):
                    with perceiving.running():
                        turn = runtime.perceiver.read(question.text)
                    forget_encodings(runtime)
                    found = _sources(runtime, user, turn, alpha, ours.watch)
                    ours.count(question, found)
                    here.count(question, found)
                    semantic.count(question, _sources(runtime, user, turn, 1.0, semantic.watch))
                    if peer:
                        forget_encodings(runtime)
                        with theirs.watch.running():
                            found = peer.search(question.text, TURNS)
                        theirs.count(question, found)
                    step("Asking", done, len(sample.questions))
            report({"conversation": sample.name, "questions": len(sample.questions), "recall": here.recall()})
    return {
        **ours.to_json(),
        "k": TURNS,
        "alpha": alpha,
        "recall_at_alpha_1": semantic.recall(),
        "perception_ms": perceiving.milliseconds(),
        "conversations": len(samples),
        "questions": sum(len(sample.questions) for sample in samples),
        **flaws,
        "mem0": {"version": mem0.installed_version(), **theirs.to_json()} if theirs.shares else None,
    }


def _sources(runtime: Runtime, user: str, turn: Perception, alpha: float | None, watch: Stopwatch) -> Sequence[str]:
    k = TURNS
    with watch.running():
        found = search(runtime, user, turn, k, alpha)
    while len(found) == k and len(first_sources(found, TURNS)) < TURNS:  # two facts can come from one turn
        k *= 2
        found = search(runtime, user, turn, k, alpha)
    return first_sources(found, TURNS)


@contextmanager
def _peer(runtime: Runtime, folder: Path, sample: Sample, progress: Progress) -> Iterator[mem0.Mem0 | None]:
    if not mem0.installed_version():
        yield None
        return
    with closing(mem0.Mem0(folder, runtime.encoder)) as peer:
        for done, turn in enumerate(sample.turns, 1):
            peer.add(turn)
            progress("Filling mem0", done, len(sample.turns))
        yield peer

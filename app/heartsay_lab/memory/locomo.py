"""Evidence recall on LoCoMo, through the product's own import and recall, beside mem0."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from heartsay.errors import InputError
from heartsay.perception import Perception
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_lab.harness import (
    Stopwatch,
    clear_encoder_cache,
    first_sources,
    import_turns,
    scratch_memory,
    search,
    with_prefix,
)
from heartsay_lab.harness.scores import recall_at
from heartsay_lab.memory import peer_mem0
from heartsay_lab.memory.locomo_file import CATEGORIES, Question, Sample, read_samples

# Recall is counted over this many distinct source turns.
TURNS = 10


@dataclass
class _RecallScores:
    """One system's share of the evidence found for each question, and its time."""

    shares: defaultdict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    watch: Stopwatch = field(default_factory=Stopwatch)

    def count(self, question: Question, found: Sequence[str]) -> None:
        self.shares[question.category].append(recall_at(found, question.evidence, TURNS))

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
    """Run `eval locomo`, and return its figures. `report` gets each conversation's own as it is finished.

    Without `alpha`, each question's intent chooses it. Raises `InputError` for a bad file or `alpha`.
    """
    if alpha is not None and not 0 <= alpha <= 1:
        raise InputError(f"Alpha is {alpha}: give a number from 0 to 1.")
    samples, flaws = read_samples(path)
    ours, semantic, theirs, perceiving = _RecallScores(), _RecallScores(), _RecallScores(), Stopwatch()
    with scratch_memory(runtime) as folder:
        for number, sample in enumerate(samples, 1):
            user, step, here = f"u{number}", with_prefix(progress, f"{number}/{len(samples)}"), _RecallScores()
            import_turns(runtime.memory, user, sample.turns, step)
            with _peer(runtime, folder / user, sample, step) as peer:
                # The systems take turns at each question, so that other load on the machine falls on both.
                for done, question in enumerate(sample.questions, 1):
                    with perceiving.running():
                        turn = runtime.perceiver.read(question.text)
                    clear_encoder_cache(runtime)
                    found = _sources(runtime, user, turn, alpha, ours.watch)
                    ours.count(question, found)
                    here.count(question, found)
                    semantic.count(question, _sources(runtime, user, turn, 1.0, semantic.watch))
                    if peer:
                        clear_encoder_cache(runtime)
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
        "mem0": {"version": peer_mem0.installed_version(), **theirs.to_json()} if theirs.shares else None,
    }


def _sources(runtime: Runtime, user: str, turn: Perception, alpha: float | None, watch: Stopwatch) -> Sequence[str]:
    k = TURNS
    with watch.running():
        found = search(runtime.memory, user, turn, k, alpha)
    while len(found) == k and len(first_sources(found, TURNS)) < TURNS:  # two facts can come from one turn
        k *= 2
        found = search(runtime.memory, user, turn, k, alpha)
    return first_sources(found, TURNS)


@contextmanager
def _peer(runtime: Runtime, folder: Path, sample: Sample, progress: Progress) -> Iterator[peer_mem0.Mem0 | None]:
    if not peer_mem0.installed_version():
        yield None
        return
    with closing(peer_mem0.Mem0(folder, runtime.encoder)) as peer:
        for done, turn in enumerate(sample.turns, 1):
            peer.add(turn)
            progress("Filling mem0", done, len(sample.turns))
        yield peer

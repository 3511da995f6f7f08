"""From a judge's verdicts to the paper's tables: scores, lift by Eq. 3, preferences, and agreement between judges."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heartsay_lab.harness import bootstrap, kappa, mean
from heartsay_lab.studies.ab.judge import CRITERIA
from heartsay_lab.studies.ab.persona import Category


@dataclass(frozen=True)
class Judged:
    """One scenario's verdicts in both orders. In each, side 0 is full Heartsay and side 1 the other condition."""

    category: Category
    orders: Sequence[Mapping[str, Any]]

    def scores(self, criteria: Sequence[str]) -> list[float]:
        """Each side's mean score on these criteria, over both orders."""
        return [fmean(each["scores"][side][name] for each in self.orders for name in criteria) for side in (0, 1)]

    @property
    def consistent(self) -> bool:
        """Whether the preference is the same in both orders."""
        return len({each["preferred"] for each in self.orders}) == 1

    @property
    def outcome(self) -> str:
        """Whether full Heartsay "won", "lost" or "tied". A preference that changes with the order is a tie."""
        return {0: "won", 1: "lost", None: "tied"}[self.orders[0]["preferred"] if self.consistent else None]


def lift(enriched: NDArray[np.float64], baseline: NDArray[np.float64], axis: int = -1) -> Any:
    """Eq. 3: by how many percent the mean of the enriched scores is above the baseline's."""
    return 100 * (enriched.mean(axis) / baseline.mean(axis) - 1)


def _row(judged: Sequence[Judged], criteria: Sequence[str], seed: int) -> dict[str, Any]:
    rows = [each.scores(criteria) for each in judged]
    return {
        "full": mean([row[0] for row in rows], seed),
        "other": mean([row[1] for row in rows], seed),
        "lift": bootstrap(rows, lift, seed),
    }


def comparison(judged: Sequence[Judged], seed: int) -> dict[str, Any]:
    """The outcomes, scores and lift of full Heartsay against one other condition, by one judge."""
    outcomes = Counter(each.outcome for each in judged)
    categories = {name.value: [each for each in judged if each.category is name] for name in Category}
    return {
        "scenarios": len(judged),
        **{outcome: outcomes[outcome] for outcome in ("won", "tied", "lost")},
        "win_rate": mean([each.outcome == "won" for each in judged], seed),
        "same_in_both_orders": mean([each.consistent for each in judged], seed),
        "confidence": mean([fmean(order["confidence"] for order in each.orders) for each in judged], seed),
        "criteria": {name: _row(judged, [name], seed) for name in CRITERIA},
        "categories": {name: _row(within, CRITERIA, seed) for name, within in categories.items() if within},
    }


def agreement(one: Mapping[Any, Judged], other: Mapping[Any, Judged]) -> dict[str, Any]:
    """How far two judges agree, over the pairs that both judged."""
    shared = [(one[key], other[key]) for key in one if key in other]
    gaps = [
        abs(ours - theirs)
        for first, second in shared
        for name in CRITERIA
        for ours, theirs in zip(first.scores([name]), second.scores([name]), strict=True)
    ]
    return {
        "pairs": len(shared),
        "same_outcome": fmean(first.outcome == second.outcome for first, second in shared) if shared else None,
        "kappa": kappa([first.outcome for first, _ in shared], [second.outcome for _, second in shared]),
        "mean_score_gap": fmean(gaps) if gaps else None,
    }

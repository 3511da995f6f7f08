"""Means with intervals, by task, condition and capability."""

from collections.abc import Mapping, Sequence
from typing import Any

from heartsay_lab.es_memeval.scoring import CUTOFFS
from heartsay_lab.study import mean

MEASURES = {
    "retrieval": {
        f"{unit}_{name}@{k}": f"{label}@{k} by {unit}"
        for unit in ("turn", "session")
        for name, label in (("recall", "recall"), ("ndcg", "NDCG"))
        for k in CUTOFFS
    },
    "questions": {"f1": "token F1", "bertscore": "BERTScore", "judge": "judge, 0 to 2", "declined": "declined"},
    "summaries": {"rouge_l": "ROUGE-L", "event_f1": "event F1", "judge": "judge, 0 to 2"},
    "dialogue": {"observation_recall": "observation recall"},
}

Row = Mapping[str, Any]


def summarise(rows: Sequence[Row], seed: int) -> dict[str, dict[str, Any]]:
    """For each task and condition: the means, and the exact ids that were scored and that failed."""
    tasks: dict[str, dict[str, Any]] = {}
    for task, condition in dict.fromkeys((row["task"], row["condition"]) for row in rows):
        among = [row for row in rows if (row["task"], row["condition"]) == (task, condition)]
        scored = [row for row in among if not row.get("failure")]
        capabilities = sorted({row["capability"] for row in scored if row.get("capability")})
        tasks.setdefault(task, {})[condition] = {
            "measures": _means(task, scored, seed),
            "capabilities": {
                name: _means(task, [row for row in scored if row["capability"] == name], seed) for name in capabilities
            },
            "scored": [row["id"] for row in scored],
            "failed": [row["id"] for row in among if row.get("failure")],
            "truncated": sum(bool(row.get("dropped_turns")) for row in scored),
        }
    return {task: tasks[task] for task in MEASURES if task in tasks}


def _means(task: str, rows: Sequence[Row], seed: int) -> dict[str, Any]:
    values = {name: [row["scores"][name] for row in rows if row["scores"][name] is not None] for name in MEASURES[task]}
    return {name: found.to_json() if (found := mean(each, seed)) else None for name, each in values.items()}

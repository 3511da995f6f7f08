"""How the time of import and recall grows with what is history."""

from collections.abc import Collection
from typing import Any

from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_lab.harness import Stopwatch, clear_encoder_cache, scratch_memory, search
from heartsay_lab.harness.utterances import QUESTIONS, REMARKS, write_history

# Times that each of the 30 turns is timed at each size, after one round that warms the caches.
ROUNDS = 5


def measure(runtime: Runtime, sizes: Collection[int], progress: Progress) -> dict[str, Any]:
    """Run `eval scale`, with one user for each number of turns. The ratios are of the largest size to the smallest."""
    sizes, k = sorted(set(sizes)), max(runtime.settings.policy.memories, 1)
    imports, recalls = ({size: Stopwatch() for size in sizes} for _ in range(2))
    turns = [runtime.perceiver.read(text) for text in (*(each.asked for each in QUESTIONS), *REMARKS)]
    with scratch_memory(runtime) as folder:
        memory = runtime.memory
        for size in sizes:
            write_history(folder / "history.jsonl", size)
            with imports[size].running():
                memory.import_file(str(size), folder / "history.jsonl", progress=progress)
        answered = dict.fromkeys(sizes, 0)
        for size in sizes:
            found = [search(runtime.memory, str(size), turn, k) for turn in turns]
            for question, memories in zip(QUESTIONS, found, strict=False):
                answered[size] += any(each.relevant and question.answer in each.text.lower() for each in memories)
        for done, turn in enumerate(turns * ROUNDS, 1):
            for size in sizes:  # in turn, so that other load on the machine falls on all alike
                clear_encoder_cache(runtime)
                with recalls[size].running():
                    search(runtime.memory, str(size), turn, k)
            progress("Recalling", done, len(turns) * ROUNDS)
        rows: list[dict[str, Any]] = [
            {
                "turns": size,
                "facts": len(memory.facts(str(size), history=True)),
                "recall_ms": recalls[size].milliseconds(),
                "import_ms_per_turn": {
                    clock: round(imports[size].milliseconds()[clock] / size, 3) for clock in ("wall", "cpu")
                },
                "answered": answered[size],
                "asked": len(QUESTIONS),
            }
            for size in sizes
        ]

    def ratio(figure: str) -> dict[str, float]:
        return {clock: round(rows[-1][figure][clock] / rows[0][figure][clock], 2) for clock in ("wall", "cpu")}

    return {"sizes": rows, "recall_ratio": ratio("recall_ms"), "import_per_turn_ratio": ratio("import_ms_per_turn")}

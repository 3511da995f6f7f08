"""ES-MemEval: questions, summaries and dialogue over long emotional-support histories, and retrieval."""

from heartsay_lab.es_memeval.items import FLAWS, Benchmark, read_benchmark
from heartsay_lab.es_memeval.runner import Design, run
from heartsay_lab.es_memeval.summary import MEASURES

__all__ = ["FLAWS", "MEASURES", "Benchmark", "Design", "read_benchmark", "run"]

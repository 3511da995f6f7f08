"""ES-MemEval: retrieval, questions, summaries and dialogue over long emotional-support histories.

It has been run only on a small model-written file, and never on the benchmark's own `evo_emo.json`.
"""

from heartsay_lab.studies.es_memeval.benchmark import FLAWS, Benchmark, read_benchmark
from heartsay_lab.studies.es_memeval.runner import run
from heartsay_lab.studies.es_memeval.scoring import MEASURES
from heartsay_lab.studies.es_memeval.tasks import Design

__all__ = ["FLAWS", "MEASURES", "Benchmark", "Design", "read_benchmark", "run"]

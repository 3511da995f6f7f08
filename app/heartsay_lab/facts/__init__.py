"""`eval facts`: what memory keeps, updates, forgets and learns from, on the held-out cases in `sets/`.

Whether two wordings agree takes a reader, so `verdicts.jsonl` holds a model's verdict on each result seen so far.
A result without one is reported as unjudged.
"""

from heartsay_lab.facts.run import SETS, evaluate
from heartsay_lab.facts.scoring import summarise

__all__ = ["SETS", "evaluate", "summarise"]

"""Benchmarks of hearing and speaking that take no timings: `eval turns`, `names`, `unheard` and `voices`."""

from pathlib import Path

SETS = Path(__file__).with_name("sets")
"""Model-written texts: `development/` was used to design with, and `held-out/` only to measure."""

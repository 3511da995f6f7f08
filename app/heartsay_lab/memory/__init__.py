"""Benchmarks of recall: `locomo`, `locomo_answers`, `alpha` and `scale`. Each runs by its `measure` function."""

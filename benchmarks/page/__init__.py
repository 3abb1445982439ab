"""Writes docs/benchmarks.md, its figures and the README's section on speed, from a run's tables."""

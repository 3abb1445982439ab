"""Measures, on a machine with a GPU, the variants that were planned elsewhere."""

"""Predicts the time of a compiled kernel, from a sample of its blocks. It needs no GPU."""

"""Finds the kernels of a program, and says which of them can be tuned."""

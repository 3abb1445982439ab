"""Transforms of a program: a host function with the kernels that it launches."""

"""Reads a program: a host function, and the kernels that it launches."""

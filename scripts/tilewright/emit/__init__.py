"""Prints the IR as C++ for CPUs and as CUDA."""

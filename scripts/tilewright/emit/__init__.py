"""Prints the IR as C++ for CPUs, as CUDA, and as C for a DSP."""

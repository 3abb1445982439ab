"""Kernels that share a device: the integer program, the ladder, and mixed pairs."""

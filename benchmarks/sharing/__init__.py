"""Kernels that share a device: the program, the ladder, and mixed pairs."""

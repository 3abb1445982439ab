"""Reads the host code of a CUDA or HIP file: which kernels it launches, and with what."""

"""Tuned kernels beside OpenCL runtimes, BLAS, and the limits of the machine."""

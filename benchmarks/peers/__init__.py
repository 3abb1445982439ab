"""Tuned kernels and programs beside plain C with OpenMP, OpenCL runtimes and BLAS."""

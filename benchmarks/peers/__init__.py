"""The benchmark: tuned kernels beside OpenCL runtimes, BLAS, and the limits of the machine."""

"""The functions that CUDA and OpenCL provide."""

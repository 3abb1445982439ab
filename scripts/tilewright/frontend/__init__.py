"""CUDA and OpenCL text becomes the IR. `parse.parse_kernel` is the way in."""

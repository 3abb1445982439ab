"""What the GPU code for the workloads is like, counted without a GPU and timed on one."""

"""Chemistry kernels against Cantera on a CPU, and with and without specialised warps on a GPU."""

"""Compiles CUDA, and learns what it can from the binary. None of this needs a GPU."""

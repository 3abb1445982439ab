"""Compilers, loaders and worker processes."""

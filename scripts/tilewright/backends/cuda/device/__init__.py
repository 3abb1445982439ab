"""Launches and times cubins on a GPU, through CuPy."""

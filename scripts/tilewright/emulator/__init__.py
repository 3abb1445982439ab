"""Runs CUDA C++ text on this machine's cores. It shares nothing with our own compiler."""

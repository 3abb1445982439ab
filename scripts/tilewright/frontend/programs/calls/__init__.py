"""Lowers what only host code has: launches, and calls of the runtime and of libraries."""

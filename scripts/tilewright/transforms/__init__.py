"""Rewrites of a kernel. Each is a pure function that checks its own legality."""

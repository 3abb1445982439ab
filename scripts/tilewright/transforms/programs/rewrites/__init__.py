"""Rewrites across launches that serve every target. Each takes a program in normal form to another.

`distribute`, `swap`, `layout`, `recompute` and `fuse` are the rewrites, and the rest serves them.
"""

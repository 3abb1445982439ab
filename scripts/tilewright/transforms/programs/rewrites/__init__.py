"""Rewrites across launches that serve every target. Each takes a program in normal form to another.

They are `distribute`, `swap` (with `copies`), `layout` (with `members`), `recompute`, `in_place`
and `fuse` (with `forwarding`).
"""

"""Reads a launch as a stencil: what it does for one cell of a grid, and which neighbours it needs.

plain     its loop nest, with indices that can be read
layouts   the arrays as grids, whose `bounds` the subscripts keep
owners    work-items counted by the cell that they write
stages    loads as `distances` from that cell, and the sets of `cells` that are touched
"""

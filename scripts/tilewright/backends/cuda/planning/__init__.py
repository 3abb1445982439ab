"""Tile shapes, their costs and their recipes on a GPU."""

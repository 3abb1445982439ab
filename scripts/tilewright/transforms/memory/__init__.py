"""Moves data to faster memories, and overlaps the copies with the work."""

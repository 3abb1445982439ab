"""Judges the GPU cost model against recorded runs, and fits its constants to them."""

"""Timing statistics, and the locks that keep timings apart, for every target."""

"""Runs the user's own text, to find its faults and the answers that variants must match."""

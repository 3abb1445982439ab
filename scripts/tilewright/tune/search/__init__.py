"""Picks the variants to try next from the results so far."""

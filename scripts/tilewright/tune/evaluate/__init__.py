"""Builds, checks and times variants, and chooses the winner."""

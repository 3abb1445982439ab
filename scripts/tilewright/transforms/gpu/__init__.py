"""Deals work to a GPU's threads, and shapes their accesses."""

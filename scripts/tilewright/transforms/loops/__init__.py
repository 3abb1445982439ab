"""Splits, reorders, jams, fuses and unrolls loops."""

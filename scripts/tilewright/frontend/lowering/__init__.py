"""Turns statements and expressions into the IR."""

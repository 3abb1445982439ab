"""Runs the machine code of a few blocks on the host, as far as their cost depends on it."""

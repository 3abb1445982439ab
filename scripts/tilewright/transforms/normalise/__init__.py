"""Brings a kernel to one form, so that its spelling does not matter."""

"""Timing on each target."""

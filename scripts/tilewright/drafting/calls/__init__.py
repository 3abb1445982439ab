"""Drafts a config entry from one call in Python, which has a launch and real arrays."""

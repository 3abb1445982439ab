"""Reads the user's config file, and reports each mistake with its place."""

"""Seeded random programs, random recipes for them, and a comparison with their originals."""

"""This machine's SIMD cores."""

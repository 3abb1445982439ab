"""Spells out in the IR the order that locks, fences and `volatile` give to accesses."""

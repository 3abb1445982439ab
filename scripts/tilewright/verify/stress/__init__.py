"""Tries a finalist on other data: scaled, negated, zero, repeated, and near its branches."""

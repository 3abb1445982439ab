"""Cantera as the reference of a chemistry kernel."""

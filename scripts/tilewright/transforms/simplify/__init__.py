"""Folds, propagates and removes what is computed twice or never used."""

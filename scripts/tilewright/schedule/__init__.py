"""Recipes: a variant as a list of steps, and how plans become recipes."""

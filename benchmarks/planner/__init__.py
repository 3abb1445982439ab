"""Compares the planners `ilp`, `greedy` and `none`, and times the planning itself."""

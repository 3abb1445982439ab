"""Drafts a kernel's sizes, launch and arrays from what its host code gives it."""

"""Checks candidates against the user's own text, run by a compiler that is not ours."""

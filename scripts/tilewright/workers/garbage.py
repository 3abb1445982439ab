"""Spares a process of our own most of Python's searches for cycles of garbage."""

import atexit
import gc

_OBJECTS_BETWEEN_SEARCHES = 50_000  # Python's own figure is 700.


def collect_rarely() -> None:
    """Imports and IR trees make many objects that last, and few cycles."""
    gc.set_threshold(_OBJECTS_BETWEEN_SEARCHES)
    atexit.register(gc.freeze)  # or else it searches all of them again as it ends

"""The function that the user would otherwise run: loaded, checked and timed in its own process."""

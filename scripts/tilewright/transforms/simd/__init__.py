"""Makes work-items, or the trips of a loop, the lanes of vectors."""

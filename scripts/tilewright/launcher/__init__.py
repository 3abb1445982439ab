"""What every target's `best/` has in common: the manifest, and the parts of a launcher in C."""

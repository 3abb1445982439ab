"""A winner's own arithmetic and bytes, set against loops that do nothing else."""

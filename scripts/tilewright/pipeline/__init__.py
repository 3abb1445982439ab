"""Prepares a run and carries out its stages, on a `Workspace`. Snakemake only schedules them."""

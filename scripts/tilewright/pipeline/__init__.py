"""The stage functions that the Snakemake rules call."""

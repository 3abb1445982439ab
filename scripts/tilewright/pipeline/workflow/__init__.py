"""All that knows Snakemake. tests/pipeline/workflow/ pins what this relies on."""

# Snakemake reads this folder because it lies beside the Snakefile.

# Tilewright holds a lock of its own, which dies with its process, and writes every file atomically.
# So the same command resumes a killed run.
nolock: true
rerun-incomplete: true

# Jobs print their own progress. `--quiet host` brings Snakemake's account of them back.
quiet: [host, progress, rules]
show-failed-logs: true

keep-going: true
scheduler: greedy

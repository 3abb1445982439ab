# Snakemake reads this folder because it lies beside the Snakefile.

# The same command resumes a run, and measures nothing twice, even after the code was mended.
nolock: true
rerun-incomplete: true
rerun-triggers: [mtime]
keep-going: true
scheduler: greedy

import sys

PYTHON = sys.executable

# `exec` makes Snakemake the job's parent, so the job can tell when it is gone. `-P` keeps a
# kernel's folder from being imported as a package.
CALL = (
    "exec {params.python:q} -P -m tilewright.pipeline 2> {log:q}"
    " --inputs {input:q} --receipt {output.receipt:q} --cores {threads}"
)
KERNEL = "--kernel {wildcards.kernel:q}"
TARGET = "--target {wildcards.target:q}"
ROUND = "--round {wildcards.round}"
SHARD = "--shard {wildcards.shard}"


wildcard_constraints:
    kernel=r"[^/.][^/]*",
    target=r"[^/]+",
    round=r"\d+",
    shard=r"\d+",


def for_each_pair(*patterns):
    return expand(patterns, kernel=RUN.kernels, target=RUN.targets)


def shards_of(wildcards, round):
    receipt = rules.benchmark.output.receipt
    return expand(receipt, **{**wildcards, "round": round}, shard=range(RUN.shards))


def previous_round(wildcards):
    round = int(wildcards.round)
    return shards_of(wildcards, round - 1) if round else []


def last_round(wildcards):
    return shards_of(wildcards, RUN.rounds - 1)


def timing_cores(wildcards):
    return RUN.timing_cores[wildcards.target]

import sys

PYTHON = sys.executable

# `exec` makes Snakemake the job's parent, so the job can tell when it is gone. `-P` keeps a
# kernel's folder from being imported as a package.
STAGE = (
    "exec {params.python:q} -P -m tilewright.pipeline {rule} --cores {threads}"
    " --inputs {input:q} --receipt {output.receipt:q} 2> {log:q}"
)
KERNEL_STAGE = f"{STAGE} --kernel {{wildcards.kernel:q}}"
PAIR_STAGE = f"{KERNEL_STAGE} --target {{wildcards.target:q}}"


wildcard_constraints:
    kernel=r"[^/.][^/]*",
    target=r"[^/]+",
    round=r"\d+",
    shard=r"\d+",


def for_each_pair(*patterns):
    return expand(patterns, kernel=RUN.kernels, target=RUN.targets)


def shards_of(wildcards, round):
    receipt = rules.benchmark.output.receipt
    return expand(receipt, **{**wildcards, "round": round}, shard=RUN.shards)


def previous_round(wildcards):
    round = int(wildcards.round)
    return shards_of(wildcards, round - 1) if round else []


def last_round(wildcards):
    return shards_of(wildcards, RUN.rounds - 1)


def timing_cores(wildcards):
    return RUN.timing_cores(wildcards.target)

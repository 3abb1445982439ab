from tilewright.pipeline.workflow.snakefile import PYTHON_VARIABLE

# `exec` makes Snakemake the job's parent, so the job can tell when it is gone. `-P` keeps a
# kernel's folder from being imported as a package.
CALL = (
    f'exec "${PYTHON_VARIABLE}"'
    " -P -m tilewright.pipeline 2> {log:q}"
    " --inputs {input:q} --receipt {output.receipt:q} --cores {threads}"
)
KERNEL = "--kernel {wildcards.kernel:q}"
TARGET = "--target {wildcards.target:q}"
ROUND = "--round {wildcards.round}"
SHARD = "--shard {wildcards.shard}"
GROUP = "--group {wildcards.group:q}"


wildcard_constraints:
    kernel=r"[^/.][^/]*",
    target=r"[^/]+",
    round=r"\d+",
    shard=r"\d+",
    group=r"[^/]+",


def private(path):
    return f"{WORK}/{path}"


def ir_receipt(stage, kernel, target):
    """A kernel that tests the GPU's architecture is parsed and run for each."""
    own = RUN.ir_target(kernel, target)
    chosen = getattr(rules, f"{stage}_for_target" if own else stage)
    return expand(chosen.output.receipt, kernel=kernel, target=own)


def parse_of(wildcards):
    return ir_receipt("parse", wildcards.kernel, wildcards.target)


def reference_of(wildcards):
    return ir_receipt("reference", wildcards.kernel, wildcards.target)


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


def other_sizes(wildcards):
    receipt = private("kernels/{kernel}/{target}/select.done")
    return expand(receipt, kernel=RUN.sizes_of(wildcards.kernel), target=wildcards.target)


def ladders_of(wildcards):
    kernels = RUN.groups[wildcards.group]
    return expand(rules.ladder.output.receipt, kernel=kernels, target=wildcards.target)


def coruns_of(wildcards):
    targets = RUN.divisible_targets
    return expand(rules.corun.output.receipt, group=wildcards.group, target=targets)


def timing_cores(wildcards):
    return RUN.timing_cores[wildcards.target]

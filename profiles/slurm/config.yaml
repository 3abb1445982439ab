# tilewright run CONFIG --profile slurm
# To change anything, copy this folder and name the copy. docs/cluster.md explains.
executor: slurm
jobs: 16 # at once; each round is cut into four times as many shards

# A job that is cancelled, is preempted, runs out of time or loses its node goes on where it stopped.
retries: 3
latency-wait: 60

# This works with no accounting database too.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10

default-resources:
  # slurm_account: my-project
  # slurm_partition: my-partition
  nodes: 1 # or else Slurm may spread a job's GPUs over several
  mem_mb: 4000 * attempt
  runtime: 30 * attempt # minutes

# The cores that compile. On `cpu`, those of `probe` are also the cores that a kernel is tuned for.
set-threads:
  probe: 8
  benchmark: 8
  select: 8
  ladder: 8
  corun: 8

# Only these jobs get a GPU, and only for the target `cuda`. They must all land on one model:
# where a partition has several, add `gpu_model` or `constraint` to each.
set-resources:
  probe:
    gpu: &gpu int(wildcards.target == "cuda")
  benchmark:
    gpu: *gpu
    mem_mb: &memory 16000 * attempt
    runtime: 60 * attempt
  select: &on_the_device
    gpu: *gpu
    mem_mb: *memory
  ladder: *on_the_device
  corun: *on_the_device

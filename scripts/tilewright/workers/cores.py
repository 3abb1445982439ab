"""The cores that this process may use."""

import os
import sys


def allowed_cores() -> list[int]:
    """The numbers of the logical processors that this process may run on."""
    if sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def unpinned_cores() -> list[int]:
    """As `allowed_cores`, before OpenMP was loaded and pinned the main thread to one of them."""
    binds = os.environ.keys() & {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"}
    return sorted({*allowed_cores(), *(_AT_START if binds else ())})


def granted_cores() -> int:
    """A Slurm that doesn't bind jobs to processors only says how many they may use."""
    said = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    allowed = len(allowed_cores())
    return min(allowed, max(1, int(said))) if said.isdecimal() else allowed


_AT_START = allowed_cores()

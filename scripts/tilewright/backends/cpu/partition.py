"""Confines calls to a share of the processor."""

import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate

from tilewright.backends.interface.divisible import Lane
from tilewright.workers.cores import allowed_cores

_OPENMP = ("libgomp.so.1", "libomp.so", "libomp.so.5", "libiomp5.so", "libomp.dylib")


class CpuPartition:
    def __init__(self, sizes: Sequence[int]) -> None:
        self._cores, self.sizes, self.obstacle = allowed_cores(), tuple(sizes), ""
        if len(self._cores) < sum(sizes):
            self.sizes = (len(self._cores),)
            self.obstacle = f"this process may use {len(self._cores)} of {sum(sizes)} cores"

    def lane(self, slots: Sequence[int]) -> Lane:
        starts = [0, *accumulate(self.sizes)]
        return _CoreLane(
            [c for slot in slots for c in self._cores[starts[slot] : starts[slot + 1]]]
        )


class _CoreLane:
    """OpenMP keeps a team for each thread that calls it, so a thread can hold a share."""

    def __init__(self, cores: Sequence[int]) -> None:
        self._thread = ThreadPoolExecutor(1, "tilewright-share")
        self.run(lambda: _confine_team(cores))

    def run(self, call: Callable[[], object]) -> None:
        self._thread.submit(call).result()

    def close(self) -> None:
        self._thread.shutdown()


def _confine_team(cores: Sequence[int]) -> None:
    """Each member confines itself, as OMP_PROC_BIND would undo a mask that it only inherited."""

    def confine(_: object) -> None:
        if sys.platform == "linux":
            os.sched_setaffinity(0, cores)

    in_each_member = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(confine)
    confine(None)
    for name in _OPENMP:
        with suppress(OSError):  # This one is not loaded.
            runtime = ctypes.CDLL(name, mode=os.RTLD_NOLOAD)
            runtime.omp_set_dynamic(0)
            runtime.omp_set_num_threads(len(cores))
            runtime.GOMP_parallel(in_each_member, None, len(cores), 0)

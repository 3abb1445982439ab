"""Counts the arithmetic and the bytes of one call of a winner."""

import ctypes
import json
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from tilewright.backends.cpu.roofline.instructions import Operation
from tilewright.backends.cpu.roofline.instrument import Arithmetic, instrumented
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.runner import Runner
from tilewright.diagnostics import KernelError
from tilewright.verify.demand import Footprint, count_demand
from tilewright.workers.assembly import assembly_of
from tilewright.workers.cxx import build_library
from tilewright.workers.toolchain import cxx_command, native_macros


@dataclass(frozen=True)
class Work:
    arithmetic: Arithmetic
    footprint: Footprint
    counted: float = 1.0  # as in `Roofline`
    is_own: bool = True  # if not, it is that of the user's text

    def operations(self, element_bytes: int) -> int:
        return sum(
            count * (2 if isinstance(what, Operation) and what.kind == "fused" else 1)
            for what, count in self.arithmetic.items()
            if what.element_bytes == element_bytes
        )


def work_of(winner: Binary, runner: Runner, cpu: CpuTarget) -> Work:
    can_instrument = {"__x86_64__", "__BMI2__"} <= {*native_macros(cxx_command()).split()}
    return _of_machine_code(winner, runner, cpu) if can_instrument else _of_text(runner)


def _of_machine_code(winner: Binary, runner: Runner, cpu: CpuTarget) -> Work:
    flags, cache = cpu.flags(runner.problem.relaxed), runner.reference.cache / "libraries"
    code = instrumented(assembly_of(winner.emitted.source, [*flags, f"-I{cpu.headers}"], cache))
    sources: list[str | Path] = [
        f"asm({json.dumps(code.assembly)});",
        Path(__file__).with_name("marks.cpp"),
    ]
    path = build_library(sources, ["-O2", "-fopenmp"], cache)
    library = ctypes.CDLL(str(path))
    runs = (ctypes.c_uint64 * len(code.blocks)).in_dll(library, "tw_runs")
    ctypes.memset(runs, 0, ctypes.sizeof(runs))
    openmp, totals = ctypes.CDLL(str(winner.image)), (ctypes.c_size_t * 3)()
    threads = openmp.omp_get_max_threads()
    try:
        openmp.omp_set_num_threads(1)
        runner.sampler(replace(winner, image=path))()
        for array in runner.stopwatch.arrays.values():
            library.tw_add_marked(*map(ctypes.c_size_t, (array.ctypes.data, array.nbytes)), totals)
    finally:
        openmp.omp_set_num_threads(threads)
        library.tw_clear_maps()
    arithmetic: Arithmetic = Counter()
    for block, times in zip(code.blocks, runs, strict=True):
        arithmetic.update({what: count * times for what, count in block.items()})
    return Work(+arithmetic, Footprint(*totals))


def _of_text(runner: Runner) -> Work:
    """As if all its operations were in multiply-adds."""
    if not (demand := count_demand(runner.reference)):
        raise KernelError("its work can't be counted on this processor")
    counts = {4: demand.float32_operations, 8: demand.float64_operations}
    arithmetic: Arithmetic = Counter({Operation("fused", n): it // 2 for n, it in counts.items()})
    return Work(+arithmetic, demand.footprint, demand.counted, is_own=False)

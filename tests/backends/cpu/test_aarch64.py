"""Exported code planned for 16-byte vectors builds for AArch64, and is right under emulation."""

import shutil
import subprocess

import numpy as np
import pytest
from small_workloads import small_workload, top_emitted
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.emitting import emit_recipe
from tilewright.emit.emitted import Tuned
from tilewright.export.winner import export_winner
from tilewright.schedule.recipe import GENERAL

COMPILER, EMULATOR = "aarch64-linux-gnu-g++", "qemu-aarch64"
NEON = CpuTarget("Neoverse", 2, 16, 32, 64 << 10, 1 << 20, 0)
# Between them: packed panels, transposes, exp, rsqrt, gathers, masks, atomics and doubles.
KERNELS = ["matmul", "em", "nbody", "transpose", "spmv", "mandelbrot", "histogram", "ljforce"]

CALLER = """
#include <cstdio>
#include <cstdlib>
#include "{name}_cpu.h"

void* read(const char* file, size_t bytes) {{
  void* data = malloc(bytes);
  if (fread(data, 1, bytes, fopen(file, "rb")) != bytes) abort();
  return data;
}}

int main() {{
  void* arrays[] = {{{reads}}};
  if ({name}_cpu({arguments}) != TILEWRIGHT_TUNED) abort();
  {writes}
}}
"""

pytestmark = pytest.mark.skipif(not shutil.which(COMPILER), reason=f"needs {COMPILER}")


def caller_of(workload, arguments):
    """A program that runs the launcher on the arrays in files `0`, `1`... and writes `0.out`..."""
    reads, writes, passed = [], [], []
    for parameter in workload.inputs.kernel.parameters:
        value, at = arguments[parameter.name], len(reads)
        if parameter.is_array:
            reads.append(f'read("{at}", {value.nbytes})')
            writes.append(f'fwrite(arrays[{at}], 1, {value.nbytes}, fopen("{at}.out", "wb"));')
        passed.append(
            f"({parameter.type.c_name}*)arrays[{at}]" if value.ndim else str(value.item())
        )
    return CALLER.format(
        name=workload.name,
        reads=", ".join(reads),
        arguments=", ".join(passed),
        writes="\n  ".join(writes),
    )


@pytest.mark.parametrize("name", KERNELS)
def test_a_winner_builds_and_runs_on_aarch64(name, tmp_path):
    workload, best = small_workload(name), tmp_path / "best"
    inputs, arguments = workload.inputs, workload.arguments()
    general, tuned = emit_recipe(inputs.problem, GENERAL, NEON), top_emitted(inputs.problem, NEON)
    export_winner(best, inputs.kernel, inputs.spec, NEON, general, [Tuned("top", tuned)])
    (best / "main.cpp").write_text(caller_of(workload, arguments))

    def run(*command):
        subprocess.run(command, cwd=best, check=True, timeout=300)

    run("make", f"CXX={COMPILER}", "CXXFLAGS=-march=armv8-a", f"lib{name}_cpu.a")
    run(COMPILER, "main.cpp", f"lib{name}_cpu.a", "-fopenmp", "-static", "-o", "main")
    if not shutil.which(EMULATOR):
        pytest.skip(f"it builds, but running it needs {EMULATOR}")
    arrays = {key: value for key, value in arguments.items() if value.ndim}
    for at, array in enumerate(arrays.values()):
        array.tofile(best / str(at))
    run(EMULATOR, "./main")
    got = {key: np.fromfile(best / f"{at}.out", arrays[key].dtype) for at, key in enumerate(arrays)}
    assert workload.wrong_outputs(got, workload.expected()) == []

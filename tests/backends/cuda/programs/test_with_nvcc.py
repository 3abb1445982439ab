"""What nvcc builds of a program. It runs against stand-ins for the calls of CUDA's runtime."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from exported import run
from gpu_programs import SM_80, export_relax, program_reference
from tilewright.backends.own_text import own_text

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")

USE = Path(__file__).with_name("use_program.cpp")
WITH_GLOBALS = """
#include <cstdio>
struct Box { int n; float* values; };
__constant__ float GAIN = 2;
__device__ float seen[2];
__global__ void k(Box box) { box.values[0] *= GAIN; seen[1] = seen[0]; }
static void run(Box box, float by) {
    printf("%d values by %g\\n", box.n, by);
    if (box.n > 9) k<<<1, 1>>>(box);
}
void in_another_file();
int main() { in_another_file(); }
"""
STAND_INS = """
#include <cstdio>
extern "C" {
int __wrap_cudaMemcpyToSymbol(void*, float* from, size_t n) { return !printf("in %g\\n", *from); }
int __wrap_cudaMemcpyFromSymbol(void*, void*, size_t n) { return !printf("out %zu\\n", n); }
int __wrap_cudaGetLastError() { return 0; }
int __wrap_cudaDeviceSynchronize() { return 0; }
}
"""
CALLER = """
import ctypes, sys
n, by, gain, seen = ctypes.c_int(3), ctypes.c_float(1.5), ctypes.c_float(4), (ctypes.c_float * 2)(7)
values = {"box_n": n, "by": by, "GAIN": gain, "box_values": ctypes.c_void_p()}
values["seen"] = ctypes.c_void_p(ctypes.addressof(seen))
library, names = ctypes.CDLL(sys.argv[1]), sys.argv[2:]
addresses = (ctypes.c_void_p * len(names))(*(ctypes.addressof(values[name]) for name in names))
assert not any(library[name](addresses) for name in ("tw_set_up", "tw_call", "tw_finish"))
"""


def test_a_winner_builds_and_runs_on_the_callers_stream(tmp_path):
    best, main = export_relax(tmp_path, SM_80), tmp_path / "main"
    run("make", "-C", best, "NVCCFLAGS=-O0")
    calls = re.findall(r"^STAND_IN\((\w+)", USE.read_text(), re.MULTILINE)
    wraps = [f"-Xlinker=--wrap=cuda{call}" for call in calls]
    run("nvcc", USE, "-I", best, best / "librun_cuda.a", *wraps, "-o", main)
    assert run(main).splitlines() == [
        "first: status 0, 8 direct, 0 captured, 0 replayed, 1 allocated, 0 kept",
        "second: status 0, 0 direct, 8 captured, 1 replayed, 0 allocated, 1 kept",
        "third: status 0, 0 direct, 0 captured, 1 replayed, 0 allocated, 1 kept",
        "long launches: status 0, 8 direct, 0 captured, 0 replayed, 0 allocated, 1 kept",
        "more runs than are kept: status 0, 512 direct, 0 captured, 128 replayed, 0 allocated, "
        "128 kept",
        "no memory: status -2, 0 direct, 0 captured, 0 replayed, 1 allocated, 128 kept",
    ]


def test_the_users_own_text_gets_its_structs_and_globals(gpu_double, tmp_path, monkeypatch):
    (stand_ins := tmp_path / "stand_ins.cpp").write_text(STAND_INS)
    wraps = ",".join(f"--wrap={call}" for call in re.findall(r"__wrap_(\w+)", STAND_INS))
    monkeypatch.setenv("NVCC", f"nvcc {stand_ins} -Xlinker={wraps}")
    scalars, arrays = {"box_n": 10, "by": 1.0}, {"box_values": "1", "seen": "2"}
    reference = program_reference(WITH_GLOBALS, scalars, arrays)
    own = own_text(reference.original, reference.kernel)
    image = gpu_double.compiler.compile(own, reference.problem, tmp_path).image
    assert not getattr(image, "note", "")
    names = [parameter.name for parameter in reference.kernel.parameters]
    printed = run(sys.executable, "-c", CALLER, image.library, *names).splitlines()
    assert sorted(printed) == ["3 values by 1.5", "in 4", "in 7", "out 8"]

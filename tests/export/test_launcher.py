"""The files of `best/`, built by their Makefile and used from C and C++."""

import ctypes
import random
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from exports import NO_GPU, SCALE_SPEC, THIS_CPU, export, gpu_model, marked
from kernels import parse_text
from tilewright.backends.cuda.launcher import CudaLauncher
from tilewright.diagnostics import ConfigError
from tilewright.launcher.functions import TEMPLATES
from tilewright.launcher.manifest import read_manifest
from tilewright.problem.binding import launch_of
from tilewright.problem.spec import ArraySpec, LaunchSpec

PROGRAMS = Path(__file__).with_name("programs")
BAD_SIZE = -1


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_cpp_program_uses_this_processor_s_winner(tmp_path):
    export(tmp_path, replace(THIS_CPU, device='A "rival" */ ??/\n#error\\'), marked(THIS_CPU, 1))
    best = export(tmp_path, THIS_CPU, marked(THIS_CPU, 1000))
    best = shutil.move(best, tmp_path / "a copy")
    run("make", "-C", best, "CXXFLAGS=-Wall -Werror")
    main = tmp_path / "main"
    run(
        "c++", PROGRAMS / "use_cpu.cpp", "-I", best, best / "libscale_cpu.a", "-fopenmp", "-o", main
    )
    assert run(main).splitlines() == [
        "configured: tuned, 1014",
        "other size: general, 14",
        "misaligned: general, 16",
        "in place: general, 14",
        "empty: general, 0",
        "negative: bad size, 0",
    ]


def test_any_names_work_from_c(tmp_path):
    text = """
    __kernel void div(__global const int* in, __global int* new, int new_, int launch, int arrays,
                      ulong winner, long I, int linux) {
      int i = get_global_id(0);
      if (i < launch) new[i] = in[i] + new_ + arrays + winner + I + linux;
    }"""
    spec = replace(
        SCALE_SPEC,
        name="2 <b>$(x)",
        scalars={"launch": 3, "winner": 2**64 - 1, "I": -(2**63), "class": 2.0}
        | dict.fromkeys(["new_", "arrays", "linux"], 0),
        launch=LaunchSpec(threads=("launch",), block=("class",)),
        arrays={"in": ArraySpec(("launch\n+ 0",)), "new": ArraySpec(("launch",))},
    )
    best = export(tmp_path, kernel=parse_text(text, "opencl"), spec=spec)
    run("make", "-C", best, "CXXFLAGS=-Wall -Werror")
    source, main = PROGRAMS / "use_names.c", tmp_path / "main"
    library = best / "libk2_b_x_cpu.so"
    run("cc", "-std=c99", "-pedantic", "-Werror", source, "-I", best, library, "-o", main)
    assert run(main) == "11111 11112 11113\n"


def test_the_launcher_works_out_the_same_launch_as_python(tmp_path):
    text = """
    __global__ void probe(int* seen, long long A, size_t B, float C, int D) {
      if (blockIdx.x + blockIdx.y + threadIdx.x == 0) {
        seen[0] = gridDim.x; seen[1] = gridDim.y; seen[2] = blockDim.x;
      }
    }"""
    threads = "(A * B / D + (A << D) - ~C) % 97", "(A >> D ^ B | 1) & 7"
    launch = LaunchSpec(threads=threads, block=("C * 100 % 1300",))
    scalars = dict.fromkeys("ABCD", 1)
    spec = replace(SCALE_SPEC, scalars=scalars, launch=launch, arrays={"seen": ArraySpec(("3",))})
    best = export(tmp_path, kernel=parse_text(text), spec=spec)
    run("make", "-C", best, "CXXFLAGS=-fsanitize=undefined -fsanitize-undefined-trap-on-error")
    probe = ctypes.CDLL(best / "libscale_cpu.so").scale_cpu
    types = ctypes.c_longlong, ctypes.c_size_t, ctypes.c_float, ctypes.c_int
    odd = [-(2**63), 2**62, -3, 0], [2**64 - 1, 2**62, 0], [0.5, 2.0**70, -1, 0], [0, -1, 63, 64]
    draw, outcomes = random.Random(0), set()
    for _ in range(2000):
        values = [draw.choice(own) if draw.random() < 0.2 else draw.randint(1, 12) for own in odd]
        seen = (ctypes.c_int * 3)()
        status = probe(seen, *(kind(value) for kind, value in zip(types, values, strict=True)))
        try:
            want = launch_of(launch, dict(zip("ABCD", values, strict=True)))
        except ConfigError:
            want = None
        assert (status == BAD_SIZE) == (want is None), values
        ran = bool(want and want.blocks)
        assert list(seen) == ([*want.grid[:2], want.block[0]] if ran else [0, 0, 0]), values
        outcomes.add((want is None, ran))
    assert len(outcomes) == 3


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_cuda_form_builds_and_picks_by_gpu(tmp_path):
    export(tmp_path, NO_GPU)
    best = export(
        tmp_path, gpu_model("NVIDIA A100", "sm_80"), marked(NO_GPU, 1, shared_bytes=100_000)
    )
    run("make", "-C", best)
    calls = ["GetDevice", "GetDeviceProperties", "FuncGetAttributes", "FuncSetAttribute"]
    wraps = [f"-Xlinker=--wrap=cuda{call}" for call in [*calls, "LaunchKernel"]]
    main = tmp_path / "main"
    run("nvcc", PROGRAMS / "use_cuda.cpp", "-I", best, best / "libscale_cuda.a", *wraps, "-o", main)
    assert run(main).splitlines() == [
        "its own model: grid 1, block 50, shared 100000 of 100000, a 2, N 100: 0",
        "other size: grid 2, block 32, shared 0 of 0, a 2, N 33: 1",
        "empty: 1",
        "same architecture: grid 4, block 32, shared 0 of 0, a 2, N 100: 0",
        "too little shared memory: grid 4, block 32, shared 0 of 0, a 2, N 100: 1",
        "no GPU: -2",
    ]


def test_a_winner_of_one_branch_of_the_architecture_runs_only_where_that_is_taken(tmp_path):
    source = tmp_path / "main.cpp"
    source.write_text("""
    #include <cstdio>
    #include "launch.hpp"
    int main() {
      const tw::Device all[] = {{"A", "sm_80", " sm_80 sm_86 "}, {"H", "sm_90", " sm_90 sm_100 "}};
      for (const char* present : {"sm_86", "sm_100", "sm_75", "sm_10"})
        std::printf("%d ", tw::pick(all, {"other", present}));
    }""")
    run("c++", "-std=c++17", source, "-I", TEMPLATES, "-o", tmp_path / "main")
    assert run(tmp_path / "main") == "0 1 -2 -2 "
    manifest = read_manifest(export(tmp_path, NO_GPU))
    launcher = CudaLauncher(manifest, {"sm_90": ["sm_90", "sm_100"]}).files()["launcher.cu"]
    assert '{"sm_90", "sm_90", " sm_90 sm_100 "}' in launcher

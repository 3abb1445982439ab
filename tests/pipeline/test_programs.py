"""A program's way through a whole run, and its winner in Python and in C."""

import subprocess

import numpy as np
import pytest
import tilewright
from project import NO_REPORT, Project
from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError

HALVES = """
__global__ void halve(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = 0.5f * x[i];
}
void halves(const float* x, float* y, int n, int steps) {
    float* own;
    cudaMalloc(&own, n * sizeof(float));
    const float* from = x;
    for (int t = 0; t < steps; t++, from = y) {
        halve<<<(n + 63) / 64, 64>>>(from, own, n);
        cudaMemcpy(y, own, n * sizeof(float), cudaMemcpyDeviceToDevice);
    }
    cudaFree(own);
}
"""
CALLER = """
#include "halves_cpu.h"
int main(void) {
    float x[3] = {8, 16, 24}, y[3];
    return halves_cpu(x, y, 3, 3) < 0 || y[0] != 1 || y[2] != 3;
}
"""
ENTRY = {
    "source": "halves.cu",
    "entry": "halves",
    "scalars": {"n": 1000, "steps": 4},
    "arrays": {"x": {"shape": ["n"]}, "y": {"shape": ["n"]}},
}


def test_the_winner_is_one_function_for_any_size_and_number_of_steps(tmp_path):
    project = Project(tmp_path)
    project.write("halves.cu", HALVES)
    project.configure({"halves": ENTRY}, planner="none")
    run = project.run(*NO_REPORT)
    assert project.summary()["halves", "cpu"]["status"] == "measured", run.output

    halves = tilewright.load(project.results, "halves", target="cpu")
    x, y = np.arange(77, dtype=np.float32), np.zeros(77, np.float32)
    halves(x, y, 77, 0)
    assert not y.any()
    halves(x, y, 77, 5)
    assert y.tolist() == (x / 32).tolist()

    best = project.results / "halves/cpu/best"
    (best / "caller.c").write_text(CALLER)
    build = "make -s CXXFLAGS=-O0 && cc caller.c -L. -lhalves_cpu -Wl,-rpath,. && ./a.out"
    assert subprocess.run(build, shell=True, cwd=best, check=False).returncode == 0


def test_a_program_cannot_share_a_device(tmp_path):
    project = Project(tmp_path)
    project.write("halves.cu", HALVES)
    project.configure({"a": ENTRY, "b": ENTRY}, sharing={"both": {"kernels": ["a", "b"]}})
    with pytest.raises(ConfigError, match="`a` is a program, which can't share a device"):
        load_config(tmp_path / "config.yaml")

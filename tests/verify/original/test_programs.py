"""A program's cases. NumPy plays the variants, right and wrong."""

from functools import cache

import numpy as np
import pytest
from originals import program_reference
from tilewright.diagnostics import KernelError
from tilewright.verify.check import check
from tilewright.verify.stress.datasets import USUAL
from tilewright.verify.stress.programs import ProgramStressTest, program_datasets

SMOOTH = """
#include <iostream>
#include <vector>
#define CHECK(call) do { cudaError_t e = (call); if (e != cudaSuccess) { \\
    fprintf(stderr, "%s", cudaGetErrorString(e)); exit(EXIT_FAILURE); } } while (0)
std::vector<float> next;
void now() { std::cout << next.size(); }
__global__ void smooth(const float* now, float* next, int n);
void steps_of(float* u, float* spare, int n, int steps) {
    float *now = u, *next = spare;
    for (int t = 0; t < steps; t++) {
        smooth<<<(n + 63) / 64, 64>>>(now, next, n);
        float* kept = now;
        now = next, next = kept;
    }
    if (now != u) CHECK(cudaMemcpy(u, now, n * sizeof(float), cudaMemcpyDeviceToDevice));
}
__global__ void smooth(const float* now, float* next, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) next[i] = 0.9f * now[i] + 0.1f * now[max(i - 1, 0)];
}
int main() { now(); }
"""
SUM = """
__global__ void add_up(const float* x, float* total, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(total, x[i]);
}
void total_of(const float* x, float* total, int n) {
    cudaMemset(total, 0, sizeof(float));
    add_up<<<(n + 255) / 256, 256>>>(x, total, n);
}
"""
HALVE = """
__global__ void halve(float* x, int* count) { x[0] *= 0.5f, count[0]++; }
void until_small(float* x, int* count, float limit) {
    for (float left = 1; left > limit;) {
        halve<<<1, 1>>>(x, count);
        cudaMemcpy(&left, x, sizeof left, cudaMemcpyDeviceToHost);
    }
}
"""
LATE_FAULT = """
__global__ void copy(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i];
}
void late(float* x, int n, int steps) {
    float* own;
    cudaMalloc(&own, n * sizeof(float));
    for (int t = 0; t < steps; t++) copy<<<(n + 63) / 64, 64>>>(x, own, n - 1);
    copy<<<(n + 63) / 64, 64>>>(own, x, n);
}
"""
OF_OPENCL = """
typedef struct { float by; int n; } Step;
__kernel void turn(__global float* x, __local float* one, __local float* two, Step step) {
    int i = get_local_id(0);
    one[i] = x[i], two[i] = step.by;
    barrier(CLK_LOCAL_MEM_FENCE);
    x[i] = one[step.n - 1 - i] + two[0];
}
"""
WITH_A_TABLE = """
__constant__ float table[2] = {2, 3};
__global__ void scale(float* x) { x[threadIdx.x] *= table[threadIdx.x % 2]; }
"""
OF_BOTH = """
struct Step { float by; int n; };
void both(float* x, Step step) {
    turn<<<1, step.n, 8 * step.n>>>(x, 4 * step.n, nullptr, step);
    scale<<<1, step.n>>>(x);
}
"""


@cache
def smoothing():
    arrays = {"u": {"shape": ["n"]}, "spare": {"shape": ["n"], "scratch": True}}
    return program_reference({"s.cu": SMOOTH}, "steps_of", {"n": 200_000, "steps": 20}, arrays)


def smooth(arguments, skipped=0, stale_seam=False):
    u = arguments["u"].astype(float)
    for step in range(arguments["steps"] - skipped):
        left = np.concatenate([u[:1], u[:-1]])
        if stale_seam and step == 1:
            left[u.size // 2] = arguments["u"][u.size // 2 - 1]
        u = 0.9 * u + 0.1 * left
    arguments["u"][...], arguments["spare"][...] = u, np.nan


def test_a_program_is_checked_at_three_sizes_and_not_on_its_scratch():
    cases = [smoothing().full_case_at_any_cost(), *smoothing().other_cases()]
    assert [case.problem.scalars["steps"] for case in cases] == [20, 5, 19]
    assert all(case.problem.scalars["n"] % 2 for case in cases[1:])
    assert all(check(case, smooth).ok for case in cases)


@pytest.mark.parametrize("flaw", [{"skipped": 1}, {"stale_seam": True}])
def test_a_skipped_step_or_a_stale_seam_is_wrong(flaw):
    verdict = check(smoothing().full_case_at_any_cost(), lambda given: smooth(given, **flaw))
    assert "but the original gives" in verdict.message


def test_the_edges_show_a_variant_that_needs_a_step():
    def at_least_one(_, arguments):
        smooth(arguments, skipped=-int(arguments["steps"] == 0))

    tests = [ProgramStressTest(smoothing(), sizes) for sizes in smoothing().sizes.edges()]
    assert all(test.verdict(USUAL, lambda _, given: smooth(given)).ok for test in tests)
    wrong = [v.message for test in tests if not (v := test.verdict(USUAL, at_least_one)).ok]
    assert wrong
    assert all("steps=0" in message for message in wrong)


def test_other_data_show_a_variant_that_needs_small_values():
    def clipping(_, arguments):
        smooth(arguments)
        np.clip(arguments["u"], -1, 1, out=arguments["u"])

    test = ProgramStressTest(smoothing(), {"n": 100})
    assert test.verdict(USUAL, clipping).ok
    assert not all(test.verdict(it, clipping).ok for it in program_datasets(smoothing().inputs))


def test_a_sum_may_be_more_exact_than_the_originals_atomics():
    arrays = {"x": {"shape": ["n"], "fill": 0.1}, "total": {"shape": [1]}}
    case = program_reference({"s.cu": SUM}, "total_of", {"n": 200_000}, arrays).full_case()
    assert abs(case.outputs["total"].values[0] / 20_000 - 1) > 1e-3
    assert check(case, lambda given: given["total"].fill(20_000)).ok
    assert not check(case, lambda given: given["total"].fill(20_400)).ok


@pytest.mark.parametrize(("limit", "is_close_call"), [(2**-10, True), (1.5 * 2**-10, False)])
def test_a_loop_may_end_a_step_later_only_on_a_close_call(limit, is_close_call):
    arrays = {"x": {"shape": [1], "fill": 1, "scratch": True}, "count": {"shape": [1], "fill": 0}}
    case = program_reference({"h.cu": HALVE}, "until_small", {"limit": limit}, arrays).full_case()
    verdicts = [check(case, lambda given, n=n: given["count"].fill(n)).ok for n in (10, 11, 12)]
    assert verdicts == [True, is_close_call, False]


def test_an_unset_value_is_found_where_the_configured_run_is_too_long_to_watch(monkeypatch):
    monkeypatch.setattr("tilewright.verify.original.programs._MOST_WATCHED_WORK", 10**6)
    sizes = {"n": 3_000_000, "steps": 50}
    reference = program_reference({"l.cu": LATE_FAULT}, "late", sizes, {"x": {"shape": ["n"]}})
    with pytest.raises(
        KernelError, match=r"allocation `own` before.*l.cu:10.*`x`, at n=\d+, steps"
    ):
        reference.validate()


def test_kernels_may_come_from_other_sources():
    files = {"host.cu": OF_BOTH, "turn.cl": OF_OPENCL, "scale.cu": WITH_A_TABLE}
    reference = program_reference(files, "both", {"step_by": 1, "step_n": 8}, {"x": {"shape": [8]}})
    case = reference.full_case()
    expected = (case.inputs["x"][::-1] + 1) * np.tile(np.float32([2, 3]), 4)
    assert case.outputs["x"].values.tolist() == expected.tolist()

"""Generated code must spell out what `volatile`, old shuffles and fences leave to the hardware."""

from functools import cache

import pytest
from agreement import assert_code_agrees
from kernels import parse_text
from originals import reference_for
from tilewright.analysis.effects import is_free
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.diagnostics import KernelError
from tilewright.schedule.recipe import GENERAL
from tilewright.schedule.steps.common import Bind, Specialise

TEXT = """
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;
__device__ int fold(volatile int* v, int t, int sum) {
    if (t % 32 >= 16) return sum;
    for (int d = 16; d; d /= 2) {
        if (t % 32 >= d) break;
        v[t] = sum = sum + v[t + d];
    }
    return sum;
}
__device__ double __shfl_up(double x, int by) { return __shfl_up(float(x), by) + 1; }
__global__ void k(const int* a, int* out, int* parts, unsigned* count) {
    __shared__ int s[64];
    volatile __shared__ int scan[64];
    __shared__ bool is_last;
    int t = threadIdx.x, lane = t % 32, i = blockIdx.x * 64 + t, x = a[i], y = 0;
    s[t] = scan[t] = x;
    for (int d = 1; d < 32; d *= 2) {
        if (x % 3 == 0 && d == 4) continue;
        if (lane >= d) scan[t] += scan[t - d];
        else if (scan[t ^ 1] > 0) y += __ballot(x & d) % 999;
    }
    for (int n = x & 3; n; n--) y += __popc(__ballot(1)) + __any(x > 90) + 2 * __all(x < 90);
    y += __shfl(x, 3, 8) + __shfl_xor(x, 1) + __shfl_down(x, 2) + __shfl_up(double(x), 1);
    if (x % 3) {
        auto alike = cg::binary_partition(cg::coalesced_threads(), x > 0);
        y += cg::reduce(alike, x, cg::plus<int>()) + alike.ballot(x & 1) % 99;
        y += alike.shfl_down(x, 2);
    }
    __syncthreads();
    out[i] = y + fold(s, t, x) + scan[t ^ 32];
    __syncthreads();
    if (t == 0) {
        parts[blockIdx.x] = s[0] + s[32];
        __threadfence();
        is_last = atomicInc(count, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && t < 4) {
        volatile int* all = parts;
        all[t] += all[t + 4];
        if (t < 2) all[t] += all[t + 2];
        if (t == 0) all[0] += all[1], *count = 0;
    }
}
"""


@cache
def reference():
    arrays = {"a": {"shape": [512], "range": [-99, 99]}, "out": {"shape": [512]}}
    arrays |= {"parts": {"shape": [8]}, "count": {"shape": [1], "fill": 0}}
    return reference_for(TEXT, scalars={}, launch={"grid": [8], "block": [64]}, arrays=arrays)


@pytest.mark.parametrize("name", ["dsp", "cuda:sm_80"])
def test_the_general_mapping_agrees_with_the_original(name):
    """`dsp` splits a block as `cpu` does, and its scalar code is far quicker to compile."""
    target = describe_target(name, cores=2)
    assert_code_agrees(emit_recipe(reference().problem, GENERAL, target), target, reference())


def test_an_array_that_threads_pass_data_through_is_not_restricted():
    recipe = Specialise(), Bind(("thread_x",), "threads")
    source = emit_recipe(reference().problem, recipe, describe_target("cuda:sm_80", cores=1)).source
    assert "__restrict__ a," in source and "int* parts," in source


@pytest.mark.parametrize(("extra", "expected"), [("", True), ("__threadfence();", False)])
def test_only_a_fence_ties_volatile_arguments_to_their_blocks(extra, expected):
    text = f"__global__ void k(volatile float* y) {{ y[threadIdx.x] += 1; {extra} }}"
    assert is_free(parse_text(text)) == expected


def test_the_last_blocks_counter_is_judged_at_its_configured_value_alone():
    text = """__global__ void k(float* parts, unsigned* count, float* sum) {
        parts[blockIdx.x] = blockIdx.x;
        __threadfence();
        if (atomicInc(count, gridDim.x - 1) == gridDim.x - 1)
            for (int b = 0; b < gridDim.x; b++) *sum += parts[b];
    }"""

    def validate(start):
        arrays = {"parts": {"shape": [128]}, "sum": {"shape": [1]}}
        arrays["count"] = {"shape": [1], "fill": start}
        launch = {"grid": [128], "block": [1]}
        reference_for(text, scalars={}, launch=launch, arrays=arrays, seed=1).validate()

    validate(0)
    with pytest.raises(KernelError, match="races on `parts"):
        validate(50)

"""Counts for accesses whose cost on a GPU is known. Each figure is for one warp."""

from functools import cache

import numpy as np
import pytest
from originals import reference_for, shared_cache
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.emulator.executor import Schedule, compile_kernel
from tilewright.ir import Launch
from tilewright.schedule.recipe import GENERAL
from tilewright.verify.traffic import count_original, count_traffic

# Requested and ideal sectors.
GLOBAL = {
    "in[l]": (4, 4),
    "in[l + 1]": (5, 4),
    "in[32 * l]": (32, 4),
    "in[7]": (1, 1),
    "l < 8 ? in[l] : 0": (1, 1),
    "sum(((const float4*)in)[l])": (16, 16),
    "in[4 * l] + in[4 * l + 1]": (32, 8),
}
# Wavefronts, and those that are needed without conflicts.
SHARED = {
    "s[l]": (1, 1),
    "s[5]": (1, 1),
    "s[2 * l]": (2, 1),
    "s[32 * l]": (32, 1),
    "s[33 * l]": (1, 1),
    "((short*)s)[l]": (1, 1),
    "((double*)s)[l]": (2, 2),
    "((double*)s)[l / 2]": (1, 1),
    "((double*)s)[2 * l]": (4, 2),
    "sum(((float4*)s)[l])": (4, 4),
    "sum(((float4*)s)[l / 4])": (2, 2),
    "sum(((float4*)s)[2 * l])": (8, 4),
}
VALUES = [*GLOBAL, *SHARED]
ROWS = 33
TEXT = """float sum(float4 v) { return v.x + v.y + v.z + v.w; }
__global__ void k(const float* in, float* out, int which) {
    __shared__ __align__(16) float s[33 * 32];
    int l = threadIdx.x %% 32;
    if (threadIdx.x < 32) for (int row = 0; row < 33; row++) s[32 * row + l] = 0;
    __syncthreads();
    out += 64 * blockIdx.x + threadIdx.x;
    switch (which) { %s }
}""" % "\n".join(f"case {n}: *out = {v}; break;" for n, v in enumerate(VALUES))  # noqa: UP031


@cache
def kernel():
    return compile_kernel(TEXT, "k", shared_cache(), watched=True, whole_accesses=True)


def traffic(value):
    """Of ten blocks of two warps, from two of the blocks."""
    arrays = {"in": np.zeros(1024, np.float32), "out": np.zeros(640, np.float32)}
    arguments = arrays | {"which": np.int32(VALUES.index(value))}
    schedule = Schedule(work_limit=0, counted=True)
    return kernel().launch(Launch((10, 1, 1), (64, 1, 1)), arguments, schedule, ["in"]).traffic


@pytest.mark.parametrize("value", GLOBAL)
def test_global_sectors(value):
    found = traffic(value)
    assert (found.loads["in"].requested / 20, found.loads["in"].ideal / 20) == GLOBAL[value]
    assert (found.blocks_run, found.stores["out"].requested, found.barriers) == (2, 80, 20)


@pytest.mark.parametrize("value", SHARED)
def test_shared_wavefronts(value):
    found = traffic(value)
    counts = found.shared_wavefronts, found.ideal_wavefronts
    assert tuple((count - 10 * ROWS) / 20 for count in counts) == SHARED[value]


def test_an_original_and_its_general_mapping_count_alike():
    text = """__global__ void k(const float* a, float* b, int n) {
        int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
        b[x * n + y] = a[y * n + x];
    }"""
    arrays = {name: {"shape": ["n", "n"]} for name in "ab"}
    launch = {"threads": ["n", "n"], "block": [64, 1]}
    reference = reference_for(text, scalars={"n": 1024}, launch=launch, arrays=arrays)
    problem, original = reference.problem, reference.original
    emitted = emit_recipe(problem, GENERAL, describe_target("cuda:sm_90", 2))
    found = count_original(problem, original.text(), original.kernel_expression, reference.cache)
    assert found == count_traffic(problem, emitted, reference.cache)
    requested = [sum(it.requested for it in side.values()) for side in (found.loads, found.stores)]
    assert requested == [2**20 // 8, 2**20]
    assert found.compulsory_sectors == found.ideal_sectors == 2 * 2**20 // 8

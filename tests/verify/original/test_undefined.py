"""One kernel of many bodies, chosen by `which`, so that it is parsed and compiled once."""

from dataclasses import replace
from functools import cache

import pytest
from originals import reference_for, shared_cache
from tilewright.diagnostics import KernelError
from tilewright.emulator.executor import Schedule
from tilewright.emulator.faults import Fault
from tilewright.verify.original.undefined import require_defined

SOUND = [
    "float a[2][3] = {}; a[0][i % 6] = x[i]; y[i] = a[1][2];",
    "float a[4]; for (int k = 0; k < i % 4; k++) a[k] = k; y[i] = total(a, i % 4);",
    "float a[4]; a[0] = 1; float v = a[i % 4]; if (i % 4 == 0) y[i] = v;",
    "float v; if (i < 5) v = x[i]; float twice = 2 * v; if (i < 3) y[i] = twice;",
    "y[i] = i < 3 ? STEPS[i] : 0;",
    "int whole = x[i] * 1e20f; y[i] = fabsf(x[i]) < 1e-12f ? whole : 0;",
    "y[i] = (unsigned)(x[i] / 3) + (int)(-2147483648.0 - x[i] / 3);",
    "y[i] = (unsigned char)(x[i] * 1000) + (short)(x[i] * -1e6f);",
    "unsigned h = i * 2654435761u, r = i % 32; y[i] = h << r | h >> (32 - r);",
]
ELSEWHERE = "with another result on a GPU than on a CPU .* reaches `y`"
FAULTY = {
    "float a[4] = {}; a[i % 5] = 1; y[i] = a[0];": r"writes .* element 4 .* `a\w*`, which has 4",
    "float a[4] = {1, 2}; y[i] = total(a, i % 6);": "reads out of bounds at element 4",
    "float a[4] = {1, 2}, *p = a + 3; y[i] = p[-i % 5];": "reads out of bounds at element -1",
    "Pair p = {}; p.low[i % 3] = x[i]; y[i] = p.high[0];": "writes out of bounds at element 2",
    "float a[4] = {}; a[i * 100000] = 1; y[i] = a[0];": "element 100000",
    "y[i] = STEPS[i % 4];": "element 3 of the table `STEPS`, which has 3",
    "float a[4]; a[0] = 1; y[i] = fmaxf(1, a[i % 2]);": "element 1 .* before it has a value.* `y`",
    "float sum; for (int k = 0; k < 3; k++) sum += x[k]; y[i] = sum;": "uses `sum` before",
    "int at; if (i) at = i; y[i] = x[at];": "uses `at` before .* reads out of bounds",
    "y[i] = min(max((int)(x[i] * 1e10f), 0), 255);": f"`int` can't hold, {ELSEWHERE}",
    "y[i] = (int)sqrtf(-x[i]);": f"`int` can't hold, {ELSEWHERE}",
    "y[i] = (unsigned char)(x[i] * -100);": f"`unsigned char` can't hold, {ELSEWHERE}",
    "y[i] = x[max((int)(x[i] * 1e10f), 0)];": "can't hold.* reads out of bounds",
    "y[i] = (1u << (i / 2 + 1)) - 1;": f"shifts 32 bits by 32, {ELSEWHERE}",
    "y[i] = -5LL >> (i + 1);": f"shifts 64 bits by 64, {ELSEWHERE}",
}
BODIES = [*SOUND, *FAULTY]
FIRST_LINE = 7
TEXT = """struct Pair { float low[2], high[2]; };
__device__ const float STEPS[3] = {1, 2, 4};
__device__ float total(const float* p, int n) { float s = 0; while (n--) s += *p++; return s; }
__global__ void k(const float* x, float* y, int which) {
    int i = blockIdx.x * 32 + threadIdx.x;

%s
}""" % "\n".join(f"if (which == {n}) {{ {body} }}" for n, body in enumerate(BODIES))  # noqa: UP031
SETTING = {
    "launch": {"grid": [2], "block": [32]},
    "arrays": {"x": {"shape": [64], "range": [1, 2]}, "y": {"shape": [64]}},
}


@cache
def inputs():
    return reference_for(TEXT, scalars={"which": 0}, **SETTING).inputs


def run_checked(body):
    problem = replace(inputs().problem, scalars={"which": BODIES.index(body)})
    arrays = inputs().arrays()
    require_defined(problem, arrays, Schedule(), shared_cache())
    return arrays


@pytest.mark.parametrize("body", SOUND)
def test_what_reaches_no_output_passes_and_changes_no_array(body):
    assert (run_checked(body)["y"] == inputs().arrays()["y"]).all()


@pytest.mark.parametrize("body", FAULTY)
def test_an_undefined_result_is_refused_with_its_line(body):
    with pytest.raises(Fault, match=FAULTY[body]) as caught:
        run_checked(body)
    line = 3 if "total" in body else FIRST_LINE + BODIES.index(body)
    assert f"(kernel.cu:{line}, thread" in str(caught.value)


def test_the_original_is_checked_so():
    text = """__kernel void k(__global const float* x, __global float* y) {
        float window[3] = {0};
        for (int k = 0; k <= 3; k++) window[k] = x[k];
        y[get_global_id(0)] = window[get_local_id(0) % 3];
    }"""
    reference = reference_for(text, scalars={}, language="opencl", **SETTING)
    with pytest.raises(KernelError, match=r"element 3 of .* `window`, which has 3 \(kernel.cl:3"):
        reference.validate()

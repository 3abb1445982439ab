"""Operations that round on their own: CUDA's `_rn` functions, and those under a pragma."""

import numpy as np
import pytest
from own_data import PATHS, program_of, run_on
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.frontend.parse import parse_kernel
from tilewright.ir import Call, Store
from tilewright.ir.walk import statements

ROUNDED = """__global__ void k(const float* a, const double* b, double* out) {
    int i = threadIdx.x;
    float x = a[i], y = a[i + 64], sum = -__fmul_rn(x, y);
    out[i] = __fmul_rn(x, y) + sum;
    out[i + 64] = __fadd_rn(x * y, sum);
    out[i + 128] = __dsub_rn(__dmul_rn(b[i], b[i]), __dmul_rn(b[i + 64], 3));
    out[i + 192] = __fdiv_rn(x, __fsqrt_rn(y));
    out[i + 256] = __frsqrt_rn(y);
    out[i + 320] = __frcp_rn(y);
}"""
OFF, ON = (f"\n#pragma OPENCL FP_CONTRACT {state}\n" for state in ("OFF", "ON"))
USE = "a[0] += a[1] * a[2];"


@pytest.mark.parametrize("path", PATHS)
def test_rounded_operations_give_the_very_bits_of_ieee_754(path):
    b = np.random.default_rng(0).uniform(0.5, 2, (2, 64))
    x, y = a = b.astype(np.float32)
    wanted = [0 * x, 0 * x, b[0] * b[0] - b[1] * 3, x / np.sqrt(y)]
    wanted += [(1 / np.sqrt(y.astype(float))).astype(np.float32), 1 / y]
    np.testing.assert_array_equal(run_on(path, ROUNDED, a, b, np.empty((6, 64))), wanted)


def test_a_gpu_gets_the_same_functions():
    arrays = np.empty((2, 64), np.float32), np.empty((2, 64)), np.empty((6, 64))
    emitted = program_of(ROUNDED, arrays, "general", target="cuda:sm_80")[1]
    names = ("fmul", "fadd", "dsub", "dmul", "fdiv", "fsqrt", "frsqrt")
    assert all(f"__{name}_rn(" in emitted.source for name in names)
    compile_cubin(emitted.source, emitted.entry, "sm_80", relaxed=True)


def kept_apart(source, **options):
    body = parse_kernel(source, **options).kernel.body
    stores = (s for s in statements(body) if isinstance(s, Store))
    return [isinstance(store.value, Call) for store in stores]


@pytest.mark.parametrize(
    ("before", "body", "wanted"),
    [
        ("", USE, [False]),
        (OFF, USE, [True]),
        (OFF + ON, USE, [False]),
        (f"/*{OFF}*/", USE, [False]),
        ("", f"{USE} {{ {OFF} {USE} }} {USE}", [False, True, False]),
        (OFF, f"{{ {ON} {USE} }} {USE}", [False, True]),
        (f"{OFF}#if 0{ON}#endif\n", USE, [True]),
        (f"void f(global float* a) {{ {OFF} {USE} }}", f"f(a); {USE}", [True, False]),
        (f"void f(global float* a) {{ {USE} }} {OFF}", f"f(a); {USE}", [False, True]),
        ("", f"\n#pragma STDC FP_CONTRACT OFF\n{USE}", [True]),
        ("", f"\n#pragma clang fp reassociate(off) contract(off)\n{USE}", [True]),
        ('#define EXACT _Pragma("OPENCL FP_CONTRACT OFF")\n', f"EXACT {USE}", [True]),
        ('#include "off.h"\n', USE, [True]),
    ],
)
def test_a_pragma_holds_in_its_scope(before, body, wanted, tmp_path):
    (tmp_path / "off.h").write_text(OFF)
    (source := tmp_path / "k.cl").write_text(f"{before}\nkernel void k(global float* a) {{{body}}}")
    assert kept_apart(source) == wanted


def test_a_pragma_holds_in_a_template(tmp_path):
    (source := tmp_path / "k.cu").write_text(
        f"template <class T> __device__ void f(T* a) {{\n#pragma clang fp contract(off)\n{USE} }}\n"
        f"__global__ void k(float* a) {{ f(a); {USE} }}"
    )
    assert kept_apart(source) == [True, False]


def test_a_pragma_may_come_from_the_configs_macros(tmp_path):
    (source := tmp_path / "k.cl").write_text(f"kernel void k(global float* a) {{ EXACT {USE} }}")
    for state in ("OFF", "ON"):
        define = {"EXACT": f'_Pragma("OPENCL FP_CONTRACT {state}")'}
        assert kept_apart(source, define=define) == [state == "OFF"]

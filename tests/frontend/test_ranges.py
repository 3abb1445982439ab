"""Built-in functions, over the whole range that their specifications give them."""

from itertools import product

import numpy as np
import pytest
from own_data import assert_within_ulp, over_the_range, run_on

ENDS = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 0.5]
GEOMETRY = """kernel void k(global const T* x, global T* out) {
    int i = get_global_id(0);
    T2 v = (T2)(x[i], x[i + 1024]), unit = normalize(v);
    out[i] = length(v);
    out[i + 1024] = distance((T3)(v, 0), (T3)(0, 0, v.x));
    out[i + 2048] = length(v.x);
    out[i + 3072] = unit.x;
    out[i + 4096] = unit.y;
}"""
POWERS = """kernel void k(global const float* x, global const int* n, global float* out) {
    int i = get_global_id(0);
    out[i] = pown(x[i], n[i]);
    out[i + 64] = powr(x[i], x[i + 64]);
    out[i + 128] = powr(x[i], 3.0f);
}"""


@pytest.mark.parametrize(
    ("path", "type", "dtype"), [("general", "float", np.float32), ("lanes", "double", np.float64)]
)
def test_lengths_and_directions(path, type, dtype):
    v = over_the_range(dtype, (2, 1024))
    v[1, 512:] = v[0, 512:] * dtype(0.75)
    v[:, :64] = np.array(list(product(ENDS, ENDS))).T
    out = run_on(
        path, GEOMETRY.replace("T", type), v, np.empty((5, 1024), dtype), language="opencl"
    )
    x, y = wide = v.astype(np.longdouble)
    with np.errstate(all="ignore"):
        sizes = [np.sqrt(x * x + y * y), np.sqrt(2 * x * x + y * y), abs(x)]
        wide = np.where(np.isinf(sizes[0]), np.copysign(np.isinf(wide), wide), wide)
        unit = np.where(sizes[0] == 0, wide, wide / np.sqrt((wide * wide).sum(axis=0)))
    assert_within_ulp(out[:3], np.array(sizes), 3)
    assert_within_ulp(out[3:], unit, 3)


@pytest.mark.parametrize("path", ["general", "lanes"])
def test_whole_and_real_powers(path):
    x, y = given = np.float32(list(product(ENDS, ENDS))).T.copy()
    x[-8:] = -np.nextafter(np.float32(1), np.float32([0, 0, 0, 2, 2, 0, 0, 2]))
    n = np.tile(np.int32([0, 3, 2**24 + 1, -(2**24) - 3, 2**28 + 15, 2**31 - 1, -(2**31), -2]), 8)
    out = run_on(path, POWERS, given, n, np.empty((3, 64), np.float32), language="opencl")
    with np.errstate(all="ignore"):
        logarithm = np.log(x.astype(float))
        wanted = [x.astype(float) ** n, np.exp(y * logarithm), np.exp(3 * logarithm)]
    assert_within_ulp(out, np.array(wanted), 6)


def test_nan_converts_as_on_a_gpu():
    text = """__global__ void k(const float* x, long long* out) {
        out[0] = __float2int_rn(*x), out[1] = __double2int_rz(*x);
        out[2] = __float2ll_ru(*x), out[3] = __double2uint_rd(*x);
    }"""
    out = run_on("general", text, np.float32([np.nan]), np.empty(4, np.int64))
    assert out.tolist() == [0, -(2**31), -(2**63), 2**31]


@pytest.mark.parametrize("path", ["general", "lanes"])
def test_an_integer_zero_has_no_sign(path):
    text = """__global__ void k(const float* x, float* out) {
        int i = threadIdx.x, n = x[0];
        out[i] = n, out[i + 4] = (int)x[i], out[i + 8] = __float2int_rn(x[i]);
    }"""
    out = run_on(path, text, np.full(4, -0.3, np.float32), np.empty(12, np.float32))
    assert not out.view(np.int32).any()


def test_doubles_that_are_split_keep_their_low_parts():
    text = """__global__ void k(const double* x, double* out) {
        float first = x[0], second = x[1], high[2] = {(float)x[2], (float)x[3]};
        out[0] = x[0] - first, out[1] = x[1] - second;
        out[2] = x[2] - high[0], out[3] = x[3] - high[1];
    }"""
    x = np.array([0.1, 0.2, 0.3, 0.7])
    assert (run_on("general", text, x, np.empty(4)) == x - x.astype(np.float32)).all()

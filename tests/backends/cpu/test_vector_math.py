"""The routines of the SIMD headers, against NumPy in a wider type."""

import ctypes

import numpy as np
import pytest
from libraries import build_cpu_library
from tilewright.backends.cpu.target import probe_cpu
from tilewright.emit.emitted import Emitted

ROUTINES = {
    "inline_sin": np.sin,
    "inline_cos": np.cos,
    "exp": np.exp,
    "expm1": np.expm1,
    "log1p": np.log1p,
    "cbrt": np.cbrt,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "angle": lambda x: np.arctan2(x, 3),
    "refined_rsqrt": lambda x: 1 / np.sqrt(x),
}
WRAPPERS = """namespace tw {
template <class V> V angle(V x) { return atan2(x, splat<V>(3)); }
}"""
APPLY = """
extern "C" void {name}_all(const {T}* x, {T}* y, int n) {{
    for (int i = 0; i < n; i += TW_LANES) tw::store(y + i, tw::{name}(tw::load(x + i)));
}}"""
GATHER = """
extern "C" void gather_all(const {T}* x, const int* at, {T}* y, int n) {{
    for (int i = 0; i < n; i += TW_LANES)
        tw::store(y + i, tw::gather_nearby(x, tw::load(at + i)));
}}"""
WIDTHS = sorted({min(probe_cpu(1).vector_bytes, most) for most in (32, 64)})


@pytest.fixture(scope="module", params=[(w, t) for w in WIDTHS for t in "fd"], ids=str)
def built(request, tmp_path_factory):
    width, dtype = request.param[0], np.dtype(request.param[1])
    element = "float" if dtype == np.float32 else "double"
    source = f'#define TW_LANES {width // dtype.itemsize}\n#include "tilewright_simd.h"\n'
    source += WRAPPERS + "".join(APPLY.format(name=n, T=element) for n in (*ROUTINES, "round"))
    emitted = Emitted(source + GATHER.format(T=element), "", None, None)
    library = build_cpu_library(emitted, True, tmp_path_factory.mktemp("math"), width)
    return ctypes.CDLL(str(library)), dtype


def run(function, *arrays):
    function(*(ctypes.c_void_p(array.ctypes.data) for array in arrays), len(arrays[-1]))
    return arrays[-1]


@pytest.mark.parametrize("name", ROUTINES)
def test_a_routine_is_within_a_few_ulp_and_keeps_special_values(built, name):
    library, dtype = built
    random = np.random.default_rng(0)
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 1e30, -1e30] * 2
    near_zeros = np.arange(1, 40_001) * (np.pi / 2)
    spread = random.choice([-1, 1], 80_000) * 10 ** random.uniform(-6, 11, 80_000)
    x = np.concatenate([special, near_zeros, spread, random.uniform(-80, 80, 80_000)]).astype(dtype)
    got = run(getattr(library, f"{name}_all"), x, np.empty_like(x))
    with np.errstate(all="ignore"):
        exact = ROUTINES[name](x.astype(np.longdouble))
        rounded = exact.astype(dtype)
    ordinary = np.isfinite(rounded) & (rounded != 0)
    ulps = abs(got[ordinary] - exact[ordinary]) / np.spacing(abs(rounded[ordinary]))
    assert ulps.max() <= 4
    np.testing.assert_array_equal(got[~ordinary], rounded[~ordinary])
    zeros = rounded == 0
    assert (np.signbit(got[zeros]) == np.signbit(rounded[zeros])).all()


def test_a_half_is_rounded_away_from_zero_and_nothing_less_is(built):
    library, dtype = built
    halves = np.array([0.5, 1.5, 2.5, 2 ** np.finfo(dtype).nmant - 0.5], dtype)
    x = np.concatenate([halves, np.nextafter(halves, dtype.type(0))])
    whole = np.concatenate([halves + dtype.type(0.5), halves - dtype.type(0.5)])
    got = run(library.round_all, np.concatenate([x, -x]), np.empty(16, dtype))
    assert got.tobytes() == np.concatenate([whole, -whole]).tobytes()


def test_a_gather_is_right_for_indices_that_rise_fall_or_jump(built):
    library, dtype = built
    random = np.random.default_rng(1)
    x = random.random(400).astype(dtype)
    at = (200 + random.uniform(-2.5, 2.5, (300, 1)) * np.arange(16)).astype(np.int32)
    at[::3, 7] = random.integers(400, size=100)
    at = at.reshape(-1)
    assert (run(library.gather_all, x, at, np.empty(len(at), dtype)) == x[at]).all()

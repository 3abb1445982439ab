"""The routines of the SIMD headers, against NumPy in a wider type."""

import ctypes
import math
import platform
import subprocess
from functools import cache

import numpy as np
import pytest
from libraries import build_cpu_library
from originals import shared_cache
from own_data import assert_within_ulp, over_the_range
from tilewright.backends.cpu.target import CpuTarget, probe_cpu
from tilewright.emit.emitted import Emitted
from tilewright.workers.toolchain import cxx_command

# With the ULP that their headers state.
OF_ONE = {
    "exp": (np.exp, 1.5),
    "exp2": (np.exp2, 1.5),
    "expm1": (np.expm1, 2.5),
    "tanh": (np.tanh, 3),
    "erf": (np.vectorize(math.erf), 4),
    "log": (np.log, 1.5),
    "log2": (np.log2, 2.5),
    "log10": (np.log10, 2.5),
    "log1p": (np.log1p, 1.5),
    "sin": (np.sin, 2.5),
    "cos": (np.cos, 2.5),
    "paired_sin": (np.sin, 2.5),
    "paired_cos": (np.cos, 2.5),
    "tan": (np.tan, 4),
    "atan": (np.arctan, 4),
    "asin": (np.arcsin, 4),
    "cbrt": (np.cbrt, 4),
    "batched_exp": (np.exp, 1.5),
    "batched_exp2": (np.exp2, 1.5),
    "batched_log": (np.log, 1.5),
    "batched_cos": (np.cos, 2.5),
    "batched_sincos": (np.sin, 2.5),
    "refined_rsqrt": (lambda x: 1 / np.sqrt(x), 3),
}
OF_TWO = {"pow": (np.power, 1.5), "atan2": (np.arctan2, 4)}
BATCHED = """
#define BATCHED(name)                                                       \\
    template <class V> V last_##name(V x) {                                 \\
        V ones[2] = {splat<V>(1), splat<V>(1)}, again = x;                  \\
        name##_together(ones[0], ones[1], x, again);                        \\
        return x;                                                           \\
    }                                                                       \\
    TW_BY_REGISTER(batched_##name, last_##name)
namespace tw { BATCHED(exp) BATCHED(exp2) BATCHED(log) BATCHED(cos) BATCHED(sincos) }"""
APPLY = """
extern "C" void {name}_{T}(const {T}* x, const {T}* y, {T}* out, int n) {{
    for (int i = 0; i < n; i += TW_LANES) tw::store(out + i, tw::{name}({arguments}));
}}"""
GATHER = """
extern "C" void gather_{T}(const {T}* x, const int* at, {T}* y, int n) {{
    for (int i = 0; i < n; i += TW_LANES)
        tw::store(y + i, tw::gather_nearby(x, tw::load(at + i)));
}}"""
ELEMENTS = {"float": np.float32, "double": np.float64}
WIDTHS = sorted({min(probe_cpu(1).vector_bytes, most) for most in (16, 32, 64)})
DRAWS = 4000


@cache
def library_of(width):
    """Its lanes are counted for floats, so the routines also split vectors of doubles."""
    source = f'#define TW_LANES {width // 4}\n#include "tilewright_simd.h"\n{BATCHED}'
    for element in ELEMENTS:
        for name in (*OF_ONE, *OF_TWO, "round"):
            arguments = "tw::load(x + i)" + ", tw::load(y + i)" * (name in OF_TWO)
            source += APPLY.format(name=name, T=element, arguments=arguments)
        source += GATHER.format(T=element)
    emitted = Emitted(source, "", None, None)
    return ctypes.CDLL(str(build_cpu_library(emitted, True, shared_cache(), width)))


@pytest.fixture(params=[(w, e) for w in WIDTHS for e in ELEMENTS], ids=str)
def built(request):
    width, element = request.param
    dtype = ELEMENTS[element]

    def run(name, x, y=None):
        length = len(x if y is None else y)
        out = np.empty(length + -length % 16, dtype)
        x = np.resize(np.asarray(x, dtype), max(len(x), len(out)))
        y = x if y is None else np.resize(y, len(out))
        pointers = (ctypes.c_void_p(array.ctypes.data) for array in (x, y, out))
        getattr(library_of(width), f"{name}_{element}")(*pointers, len(out))
        return out[:length]

    return run, dtype


@cache
def arguments_of(dtype):
    """Every pair of special values, and then draws. Each `y` keeps some powers in range."""
    random, info = np.random.default_rng(0), np.finfo(dtype)
    special = [0, 0.5, 1, 2, 3, 1e30, np.inf, np.nan, info.max, info.smallest_subnormal]
    special = np.concatenate([special, np.negative(special)])
    spread = random.uniform(-1, 1, (5, DRAWS))
    near_zeros = random.integers(1, 40_000, DRAWS) * (np.pi / 2)
    angles = np.sign(spread[0]) * 10 ** (11 * spread[1])
    x = [over_the_range(dtype, DRAWS), near_zeros, angles, 2 * spread[2], 7 * spread[3]]
    x = np.concatenate([*x, 0.75 * info.maxexp * spread[4]]).astype(dtype)
    y = random.uniform(-1, 1, len(x)) * (info.maxexp + info.nmant) / np.log2(abs(x))
    y[::2] = np.rint(y[::2])
    pairs = np.repeat(special, len(special)), np.tile(special, len(special))
    return tuple(np.concatenate(parts).astype(dtype) for parts in zip(pairs, (x, y), strict=True))


@cache
def exact(function, dtype, count):
    with np.errstate(all="ignore"):
        return function(*(x.astype(np.longdouble) for x in arguments_of(dtype)[:count]))


@pytest.mark.parametrize("name", OF_ONE | OF_TWO)
def test_a_routine_is_within_its_ulp_and_keeps_special_values(built, name):
    (run, dtype), (function, ulp) = built, (OF_ONE | OF_TWO)[name]
    with np.errstate(over="ignore"):
        want = exact(function, dtype, 1 + (name in OF_TWO))
        assert_within_ulp(run(name, *arguments_of(dtype)), want, ulp)


def test_results_that_programs_cut_to_integers_are_exact(built):
    run, dtype = built
    n = np.arange(11, dtype=dtype)
    assert (run("exp2", n) == 2**n).all()
    assert (run("log2", 2**n) == n).all()
    assert (run("log10", np.rint(10.0**n)) == n).all()
    powers = [(base, k) for base in range(-300, 300) for k in range(16) if abs(base**k) < 1 << 24]
    assert run("pow", *np.array(powers, dtype).T).tolist() == [base**k for base, k in powers]


def test_sines_reach_one_and_never_pass_it(built):
    run, _ = built
    near = np.linspace(-1e-3, 1e-3, 4001) ** 3 * 1e6
    for name in ("cos", "paired_cos"):
        assert run(name, [0]) == run(name, near).max() == 1
    for name in ("sin", "paired_sin"):
        assert run(name, [np.pi / 2]) == run(name, np.pi / 2 + near).max() == 1


def test_a_half_is_rounded_away_from_zero_and_nothing_less_is(built):
    run, dtype = built
    halves = np.array([0.5, 1.5, 2.5, 2 ** np.finfo(dtype).nmant - 0.5], dtype)
    x = np.concatenate([halves, np.nextafter(halves, dtype(0))])
    whole = np.concatenate([halves + dtype(0.5), halves - dtype(0.5)])
    got = run("round", np.concatenate([x, -x]))
    assert got.tobytes() == np.concatenate([whole, -whole]).tobytes()


def test_a_gather_is_right_for_indices_that_rise_fall_or_jump(built):
    run, dtype = built
    random = np.random.default_rng(1)
    x = random.random(400).astype(dtype)
    at = (200 + random.uniform(-2.5, 2.5, (300, 1)) * np.arange(16)).astype(np.int32)
    at[::3, 7] = random.integers(400, size=100)
    at = at.reshape(-1)
    assert (run("gather", x, at) == x[at]).all()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize("processor", ["x86-64", "haswell", "skylake-avx512", "icelake-server"])
def test_the_headers_suit_other_processors_than_this_one(processor):
    for lanes in (2, 4, 8, 16):
        flags = [f"-march={processor}", f"-DTW_LANES={lanes}", "-std=c++17", "-fsyntax-only"]
        text = '#include "tilewright_simd.h"\nvfloat32 f(vfloat32 x) { return tw::exp(x); }'
        command = [*cxx_command(), *flags, f"-I{CpuTarget.headers}", "-xc++", "-"]
        subprocess.run(command, input=text, text=True, check=True)

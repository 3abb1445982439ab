"""Our two readings of OpenCL against a real runtime. For a long run:

TILEWRIGHT_TEST_OPENCL=0:200 pytest tests/emulator/usertext/test_opencl_against_intel.py
"""

import os

import numpy as np
import pytest
from opencl_runners import as_emitted, as_reference, on_intel
from random_opencl import ITEMS, draw

SEEDS = range(*map(int, os.environ.get("TILEWRIGHT_TEST_OPENCL", "1:2").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_kernel_gives_the_same_bits(tmp_path, seed):
    drawn, source = draw(seed, statements=20), tmp_path / "k.cl"
    source.write_text(drawn.text)
    want = on_intel(source, drawn.arrays, ITEMS)
    assert want["whole"].any() and want["real"].any()
    for run in (as_reference, as_emitted):
        got = run(source, drawn.arrays, ITEMS)
        differs = (got["whole"] != want["whole"]) | (got["real"] != want["real"])
        assert not [drawn.statements[row] for row in np.flatnonzero(differs.any((1, 2)))], run


def calls(names, arguments):
    return [f"{name}({arguments})" for name in names.split()]


FLOATING = [
    *calls("acosh asin atanh cbrt erfc exp10 expm1 log1p rint round rsqrt tgamma", "x"),
    *calls("sign degrees length normalize isinf isfinite signbit", "x"),
    *calls("convert_uchar_sat convert_ulong_sat_rtp convert_long_sat_rtn", "x"),
    *calls("atan2 fdim fmod hypot nextafter pow powr remainder step distance isnotequal", "x, y"),
    *calls("pown", "x, n"),
    "powr(x, (T)2)",
    "length((T4)(x, y, x, y))",
    "distance((T3)(x, y, 0), (T3)(y, 0, x))",
    # Intel gives NaN for zero and infinite vectors, against the specification.
    "(x != 0 || y != 0) && !isinf(x) && !isinf(y) ? normalize((T2)(x, y)).x : 0",
    *calls("logb isnormal convert_float_rtz convert_float_rtp", "x"),
    *calls("maxmag minmag islessgreater isordered isunordered", "x, y"),
    *calls("rootn ldexp", "x, n"),
    *calls("fract modf", "x, &y"),
    *calls("convert_float_rtn convert_float_rtp", "n"),
    "frexp(x, &n)",
    *calls("sinpi cospi asinpi acospi atanpi", "x"),
    "atan2pi(x, y)",
    "tanpi(x / 8)",
    "(T)ilogb(x)",
    "(frexp(x, &n), n)",
    "(remquo(x, y, &n), n % 8)",
    "x == floor(x) || x != x ? 0 : (lgamma_r(x, &n), n)",
    *(f"(vstore_half_rt{mode}(x, 0, (half*)&n), vload_half(0, (half*)&n))" for mode in "ezpn"),
    "convert_float_rtz((ulong)n)",
]
INTEGER = [*calls("abs clz popcount", "x"), *calls("abs_diff mul_hi rotate", "x, y")]
INTEGER += [*calls("add_sat sub_sat hadd rhadd", "x, y"), "mad_hi(x, y, z)"]


def table(run, folder, kind, expressions, columns):
    """Each expression at each row of the columns `x`, `y` and `n`."""
    count = len(columns["x"])
    rows = (
        f"{{ T x = xs[i], y = ys[i], z = ys[i / 5]; int n = ns[i]; out[{at * count} + i] = {it}; }}"
        for at, it in enumerate(expressions)
    )
    (folder / "k.cl").write_text(
        "".join(f"typedef {kind}{lanes} T{lanes};\n" for lanes in ("", 2, 3, 4))
        + "kernel void k(global T* xs, global T* ys, global int* ns, global T* out) {\n"
        + f"for (int i = 0; i < {count}; i++) {{\n"
        + "\n".join([*rows, "}}"])
    )
    arrays = {f"{name}s": column for name, column in columns.items()}
    arrays["out"] = np.zeros((len(expressions), count), columns["x"].dtype)
    return dict(zip(expressions, run(folder / "k.cl", arrays, 1)["out"], strict=True))


def all_pairs(values):
    x, y = (axis.ravel() for axis in np.meshgrid(values, values, indexing="ij"))
    whole = [0, 1, -1, 2, -2, 3, -3, 300, 2**24 + 1, -(2**24) - 1, 2**31 - 1, -(2**31), 2**30 + 64]
    return {"x": x, "y": y, "n": np.resize(np.int32(whole), len(x))}


@pytest.mark.parametrize(("kind", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_floating_built_ins_over_their_whole_range(tmp_path, kind, dtype):
    info = np.finfo(dtype)
    sizes = [0, 5 * info.smallest_subnormal, info.tiny, info.tiny**0.5 / 1e4, 0.3, 1 - info.epsneg]
    sizes += [1, 1 + info.eps, 2.5, 3, 40.25, 4 * info.max**0.5, info.max / 2, np.inf]
    columns = all_pairs(np.array([*sizes, *(-size for size in sizes), np.nan], dtype))
    want = table(on_intel, tmp_path, kind, FLOATING, columns)
    close = {"rtol": 32 * info.eps, "atol": 4 * info.smallest_subnormal}
    for run in (as_reference, as_emitted):
        for expression, got in table(run, tmp_path, kind, list(want), columns).items():
            allowed = {"rtol": 0} if expression.startswith("convert") else close
            np.testing.assert_allclose(got, want[expression], **allowed, err_msg=expression)


@pytest.mark.parametrize(("kind", "dtype"), [("char", "i1"), ("uint", "u4"), ("long", "i8")])
def test_integer_built_ins_over_their_whole_range(tmp_path, kind, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    root = int(high**0.5)
    edges = [low, low + 1, low // 2, low // root, max(low, -1), 0, 1, 2, root, high // 2, high]
    columns = all_pairs(np.array(edges, dtype))
    want = table(on_intel, tmp_path, kind, INTEGER, columns)
    # Intel's `mad_sat` wraps for `long`.
    xs, ys = columns["x"].tolist(), columns["y"].tolist()
    exact = (x * y + ys[at // 5] for at, (x, y) in enumerate(zip(xs, ys, strict=True)))
    want["mad_sat(x, y, z)"] = np.array([min(max(it, low), high) for it in exact], dtype)
    for run in (as_reference, as_emitted):
        for expression, got in table(run, tmp_path, kind, list(want), columns).items():
            np.testing.assert_array_equal(got, want[expression], err_msg=expression)


def test_normalize_follows_the_specification_for_zero_and_infinity(tmp_path):
    columns = {"x": np.float32([0, np.inf, -np.inf, 3]), "y": np.float32([0, 5, np.inf, np.inf])}
    columns["n"] = np.zeros(4, np.int32)
    for run in (as_reference, as_emitted):
        (got,) = table(run, tmp_path, "float", ["normalize((T2)(x, y)).x"], columns).values()
        np.testing.assert_allclose(got, [0, 1, -(0.5**0.5), 0], rtol=1e-6)

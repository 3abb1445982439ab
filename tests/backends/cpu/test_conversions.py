"""Vectors of every type, loaded and stored under a mask and converted, against NumPy."""

import ctypes
from itertools import product

import numpy as np
import pytest
from libraries import build_cpu_library
from tilewright.backends.cpu.target import probe_cpu
from tilewright.emit.emitted import Emitted

TYPES = {"i1": "signed char", "u1": "unsigned char", "i2": "short", "u2": "unsigned short"}
TYPES |= {"i4": "int", "u4": "unsigned", "i8": "long long", "f4": "float", "f8": "double"}
CONVERT = """
extern "C" void {a}_{b}(const {A}* x, {B}* y, int n) {{
    for (int i = 0; i < n; i += TW_LANES) {{
        vbool inside = tw::first_lanes(n - i);
        tw::store(y + i, tw::convert<tw::Vector<{B}>>(tw::load(x + i, inside)), inside);
    }}
}}"""
COUNT = 203
WIDEST = probe_cpu(1).vector_bytes


@pytest.mark.parametrize(("width", "lanes"), [(WIDEST, WIDEST // 4), (min(WIDEST, 32), 8)])
def test_a_conversion_is_that_of_c_in_each_lane(width, lanes, tmp_path):
    pairs = list(product(TYPES, repeat=2))
    source = f'#define TW_LANES {lanes}\n#include "tilewright_simd.h"\n'
    source += "".join(CONVERT.format(a=a, b=b, A=TYPES[a], B=TYPES[b]) for a, b in pairs)
    path = build_cpu_library(Emitted(source, "", None, None), True, tmp_path, width)
    library, random = ctypes.CDLL(str(path)), np.random.default_rng(0)
    for a, b in pairs:
        if a.startswith("f"):  # C leaves a float that doesn't fit undefined.
            limits = np.iinfo("i2" if b.startswith("f") else b)
            x = random.uniform(0.99 * limits.min, 0.99 * limits.max, COUNT).astype(a)
        else:
            x = random.integers(np.iinfo(a).min, np.iinfo(a).max, COUNT, a, endpoint=True)
        y = np.ones(COUNT + lanes, b)
        library[f"{a}_{b}"](*(ctypes.c_void_p(each.ctypes.data) for each in (x, y)), COUNT)
        assert y.tolist() == [*x.astype(b).tolist(), *[1] * lanes], (a, b)

"""The front end spells these functions out. The emulator has other definitions of them."""

from itertools import product

import numpy as np
from kernels import parse_text
from originals import shared_cache
from own_data import over_the_range, run_on
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.emit.cuda import cuda_source
from tilewright.emulator.executor import compile_kernel
from tilewright.ir import Launch

COUNT = 1024
_EITHER = ("min", "avg", "sad", "setlt", "cmpge")
_VIDEO = ["add", "addss", "addus", "subss", "subus", "haddu", "cmpne", "absdiffu"]
_VIDEO += map("".join, product(_EITHER, "su"))
BITS = [
    *(f"__v{name}{2 + n % 3 // 2 * 2}(x, y)" for n, name in enumerate(_VIDEO)),
    *(
        "__vabs2(x)",
        "__vabsss4(x)",
        "__vneg4(x)",
        "__vnegss2(x)",
    ),
    *("__uhadd(x, y)", "__urhadd(x, y)"),
    *(f"__funnelshift_{kind}(x, y, z % 70)" for kind in ("l", "r", "lc", "rc")),
    *(f"__{name}(x, y, z)" for name in ("byte_perm", "dp4a", "dp2a_hi")),
    *(f"__{name}(int(x), int(y), 9)" for name in ("dp4a", "dp2a_lo", "dp2a_hi")),
    "__dp4a(make_char4(x, y, z, -3), make_char4(z, x, 5, y), 1)",
    "__double2hiint(__hiloint2double(x >> 2, y)) - __double2loint(__hiloint2double(0, z))",
]
_WHOLE = "__double_as_longlong(x) >> (i & 15)"
ROUNDINGS = [
    *("__dadd_rd(x, y)", "__dadd_rz(x, y)", "__dsub_ru(x, y)", "__dmul_ru(x, y)"),
    *("__dmul_rz(x, y)", "ilogb(x)", "logbf(x)"),
    *("__ddiv_rd(x, y)", "__dsqrt_ru(x)", "__fsub_rd(x, y)", "__fmul_rz(x, y)", "__fdiv_ru(x, y)"),
    *("__frcp_rd(x)", "__fmaf_rz(x, y, z)", "__double2float_ru(x)", f"__ll2double_rd({_WHOLE})"),
    *(f"__ull2float_rz({_WHOLE})", "__double2ull_ru(x)", "scalbnf(x, i % 9)"),
]
SPECIAL = ["erfinv(x)", "erfcinv(x)", "normcdfinv(x)", "erfcx(y)", "norm3d(x, y, z)"]
SPECIAL += ["rnorm4d(x, y, z, 1)", "rhypot(y, z)"]


def text_of(calls, type):
    lines = "".join(f"out[{n * COUNT} + i] = {call};\n" for n, call in enumerate(calls))
    return f"""__global__ void k(const {type}* in, {type}* out) {{
        int i = threadIdx.x;
        {type} x = in[i], y = in[{COUNT} + i], z = in[{2 * COUNT} + i];
        {lines}}}"""


def both_ways(calls, type, given):
    text, (got, wanted) = text_of(calls, type), np.zeros((2, len(calls), COUNT), given.dtype)
    original = compile_kernel(text, "k", shared_cache(), watched=False)
    original.launch(Launch((1, 1, 1), (COUNT, 1, 1)), {"in": given.ravel(), "out": wanted.ravel()})
    return zip(calls, run_on("dsp", text, given, got), wanted, strict=True)


def test_functions_on_the_parts_of_words():
    random = np.random.default_rng(0)
    given = random.choice([0, 1, 2, 77, 127, 128, 129, 254, 255], (3, 4 * COUNT)).astype(np.uint8)
    for call, got, wanted in both_ways(BITS, "unsigned", given.view(np.uint32)):
        np.testing.assert_array_equal(got, wanted, call)


def test_directed_roundings_are_exact():
    given = over_the_range(np.float64, (3, COUNT))
    given[:, :300] = over_the_range(np.float32, (3, 300))
    given[:, 300:600] = np.random.default_rng(0).uniform(-9, 9, (3, 300))
    ends = [0.0, -0.0, 1, -1, np.inf, np.nan, 5e-324, 1.7e308, -1.7e308, 3e38]
    given[:2, -100:] = np.array([*product(ends, ends)]).T
    for call, got, wanted in both_ways(ROUNDINGS, "double", given):
        np.testing.assert_array_equal(got, wanted, call)
        assert (np.signbit(got) == np.signbit(wanted))[wanted == 0].all(), call


def test_special_functions_are_right_to_a_few_ulp():
    given = np.random.default_rng(0).uniform([[-1], [-9], [-9]], [[2], [40], [9]], (3, COUNT))
    given[0, :300] = np.logspace(-300, -1, 300)
    given[0, -8:] = given[1, -8:] = [0, 0.5, 1, -1, 2, np.nan, np.inf, -np.inf]
    for call, got, wanted in both_ways(SPECIAL, "double", given):
        np.testing.assert_allclose(got, wanted, rtol=1e-15, err_msg=call)


def test_a_gpu_keeps_its_own_functions():
    calls = ["erfinvf(x)", "__dp4a(int(x), 2, 3)", "__dmul_ru(x, y)"]
    kernel = parse_text(text_of(calls, "double")).on_gpu
    source = cuda_source(kernel, "k", [], launch=None, alignment=1)
    assert all(call.partition("(")[0] in source for call in calls)
    compile_cubin(source, "k", "sm_80", True)

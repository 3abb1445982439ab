import numpy as np
import pytest
from own_data import assert_within_ulp, over_the_range, run_on
from small_kernels import Small, in_blocks, in_threads
from tilewright.ir import Call
from tilewright.ir.walk import expressions
from tilewright.schedule.steps.common import Vectorise

BASES = "float bases[8] = {NAN, INFINITY, -INFINITY, 0.0f, -0.0f, -1.5f, 0.9f, a[i] / 80};"
EXPONENTS = (1, 2, 3, 8, -1, -2, -7, 0.5, -0.5, 1.5, -1.5, 2.5)


def has_pow(small):
    nodes = expressions(small.after().body)
    return any(isinstance(node, Call) and node.function == "pow" for node in nodes)


@pytest.mark.parametrize("target", ["cpu", "cuda:sm_90"])
def test_a_product_has_the_value_and_the_sign_of_the_power(target):
    lines = (
        f"out[i + 40 * {place}] = powf(x, {exponent:.1f}f); "
        f"more[i + 40 * {place}] = 1 / powf(x, {exponent:.1f}f) > 0;"
        for place, exponent in enumerate(EXPONENTS)
    )
    small = Small(
        f"{BASES} float x = bases[i < 8 ? i : pick[i]]; {' '.join(lines)}",
        type="float",
        relaxed=True,
    )
    assert not has_pow(small)
    steps = (*in_blocks(4), Vectorise("i", 4)) if target == "cpu" else in_threads(32)
    small.assert_agrees(*steps, target=target)


@pytest.mark.parametrize(
    ("exponent", "relaxed"),
    [("2", False), ("0", True), ("2.25f", True), ("9", True), ("a[0]", True)],
)
def test_other_powers_stay(exponent, relaxed):
    assert has_pow(Small(f"out[i] = powf(a[i], {exponent});", type="float", relaxed=relaxed))


@pytest.mark.parametrize(("type", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_a_product_is_right_over_the_whole_range(type, dtype):
    exponents = (*EXPONENTS, -3, -8, -7.5)
    lines = (f"out[i + 1024 * {n}] = pow(x[i], ({type}){e});" for n, e in enumerate(exponents))
    text = f"__global__ void k({type}* x, {type}* out) {{ int i = threadIdx.x; {''.join(lines)} }}"
    x = over_the_range(dtype, 1024)
    negative = np.array([e for e in exponents if e < -1])
    x[: len(negative)] = (np.finfo(dtype).tiny / np.longdouble(1000)) ** (1 / negative)
    got = run_on("lanes", text, x, np.empty((len(exponents), 1024), dtype))
    with np.errstate(all="ignore"):
        assert_within_ulp(got, x.astype(np.longdouble) ** np.array(exponents)[:, None], 6)

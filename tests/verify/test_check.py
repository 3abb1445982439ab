"""Candidates here are NumPy functions, right or wrong on purpose."""

import ctypes
from functools import cache

import numpy as np
import pytest
from originals import reference_for
from tilewright.verify.check import Checker, check

TEXT = """__global__ void k(const float* x, float* y, float* sum, int* sign, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < 1 || i >= N) return;
    y[i] = 2 * x[i];
    sum[i] += x[i];
    sign[i] = x[i] < 0;
}"""
N = 1000


@cache
def case():
    arrays = {name: {"shape": ["N"]} for name in ("x", "y", "sum", "sign")}
    arrays["y"]["fill"] = 0
    arrays["sign"]["tolerance"] = {"outliers": 0.002}
    launch = {"threads": ["N"], "block": [64]}
    return reference_for(TEXT, scalars={"N": N}, launch=launch, arrays=arrays).full_case()


def right(given):
    x = given["x"][1:]
    given["y"][1:] = 2 * x
    given["sum"][1:] += x
    given["sign"][1:] = x < 0


def then(name, where, change):
    def run(given):
        right(given)
        given[name][where] = change(given[name][where])

    return run


def stray(index):
    def run(given):
        right(given)
        ctypes.c_float.from_address(given["y"].ctypes.data + 4 * index).value = 0

    return run


def skipping(name, index):
    def run(given):
        kept = given[name][index]
        right(given)
        given[name][index] = kept

    return run


def adding_to_y(given):
    before = given["y"].copy()
    right(given)
    given["y"][1:] += before[1:]


WRONG = {
    "nothing written": (lambda given: None, r"`y[1]` was left unwritten"),
    "off by one": (then("y", slice(1, None), lambda y: np.roll(y, 1)), "999 of 999 elements"),
    "slightly off": (then("sum", 7, lambda value: value + 1e-3), "`sum[7]` is"),
    "NaN": (then("y", 7, lambda _: np.nan), "`y[7]` is nan"),
    "infinity": (then("y", 7, lambda _: np.inf), "`y[7]` is inf"),
    "reads what it should only write": (adding_to_y, "`y[1]`"),
    "touches the rest": (
        then("y", 0, lambda _: -0.0),
        "`y[0]` was changed, but the original leaves",
    ),
    "clobbers an input": (then("x", 9, lambda x: -x), "`x[9]` was changed"),
    "past the end": (stray(N), "element 1000 of `y`, which has 1000"),
    "before the start": (stray(-1), "element -1 of `y`"),
    "unwritten is no outlier": (skipping("sign", 5), "`sign[5]` was left unwritten"),
    "an update left out": (skipping("sum", 5), "`sum[5]` was left unwritten"),
    "too many outliers": (
        then("sign", slice(1, 3), lambda s: 1 - s),
        "2 of 999 elements differ, and 1 may",
    ),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_candidate_is_caught_and_leaves_no_trace(name):
    run, complaint = WRONG[name]
    checker = Checker(case())
    assert checker.check(right).ok
    verdict = checker.check(run)
    assert not verdict.ok
    assert complaint in verdict.message
    assert checker.check(right).ok


def test_rounding_and_an_allowed_outlier_pass():
    assert check(case(), then("y", slice(1, None), lambda y: y * 1.00001)).ok
    assert check(case(), then("sign", 3, lambda sign: 1 - sign)).ok


def test_arguments_come_in_order_and_in_their_types():
    arguments = Checker(case()).arguments
    assert list(arguments) == ["x", "y", "sum", "sign", "N"]
    assert [value.dtype.name for value in arguments.values()] == ["float32"] * 3 + ["int32"] * 2


@pytest.mark.parametrize(("tolerance", "passes"), [(None, True), ({"absolute": 0}, False)])
def test_a_tolerance_of_zero_holds_for_the_members_of_records(tolerance, passes):
    text = """struct Body { float speed; int hits; };
              __global__ void k(Body* bodies) { bodies->speed = 1; }"""
    arrays = {"bodies": {"shape": [1], "fill": 0, "tolerance": tolerance}}
    launch = {"threads": [1], "block": [1]}
    records = reference_for(text, scalars={}, launch=launch, arrays=arrays).full_case()

    def one_ulp_off(given):
        given["bodies"].reshape(-1).view(np.float32)[0] = 1 + 2**-23

    assert check(records, one_ulp_off).ok == passes

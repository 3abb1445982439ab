"""The cost model knows the divider, and what has no vector form."""

import pytest
from small_kernels import Small
from tilewright.backends.cpu.target import CpuTarget

CPU = CpuTarget("any", 1, 32, 16, 32 << 10, 1 << 20, 0)


def predicted(value):
    body = f"float v = a[i]; for (int j = 0; j < 500; j++) v += {value}; out[i] = v;"
    problem = Small(body.replace("x", "a[i + j]"), n=1024, type="float", relaxed=True).problem
    return CPU.scheduler.plans(problem)[0].predicted_ms


def test_a_division_hides_behind_other_arithmetic():
    series = "sinf(x)"
    assert predicted(f"{series} / x") == pytest.approx(predicted(f"{series} * x * x"), rel=0.05)
    assert predicted("3 / x") > 1.5 * predicted("3 * x")


def test_lanes_take_turns_at_a_function_without_a_vector_form():
    assert predicted("lgammaf(x)") > 5 * predicted("logf(x)")

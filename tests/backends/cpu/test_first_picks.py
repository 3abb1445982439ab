"""What the cost model makes of a processor's registers and caches, by the variant that it picks."""

from math import prod

import pytest
from originals import reference_for
from tilewright.analysis.survey import Survey
from tilewright.backends.cpu.costs import options
from tilewright.backends.cpu.costs.sharing import saved_operations
from tilewright.backends.cpu.target import CpuTarget
from tilewright.plan.planner import best_plans
from tilewright.schedule.shapes import Shape, Tiling
from tilewright.transforms.normalise.specialise import specialise

AVX2 = CpuTarget("any", 2, 32, 16, 32 << 10, 512 << 10, 16 << 20)
AVX512 = CpuTarget("any", 2, 64, 32, 48 << 10, 1 << 20, 32 << 20)
PRODUCT = "s += a[y * n + k] * b[k * n + x];"
DISTANCE = "float d = a[y * n + k] - b[k * n + x]; s += d * d;"


def square(body, n, axes="xy"):
    ids = "".join(f"int {a} = blockIdx.{a} * blockDim.{a} + threadIdx.{a};" for a in axes)
    inside = " && ".join(f"{a} < n" for a in axes)
    text = f"""__global__ void f(const float* a, const float* b, float* c, int n) {{
        {ids} if ({inside}) {{ {body} }} }}"""
    launch = {"threads": ["n"] * len(axes), "block": [16] * len(axes)}
    arrays = {name: {"shape": ["n", "n"]} for name in "abc"}
    return reference_for(text, scalars={"n": n}, launch=launch, arrays=arrays, relaxed=True).problem


def summed(term, n=384):
    return square(f"float s = 0; for (int k = 0; k < n; k++) {{ {term} }} c[y * n + x] = s;", n)


def pick(problem, cpu=AVX512):
    return next(cpu.scheduler.first_picks(problem, any_size=True)).choices


def copies(choices):
    return prod(choices[name] for name in ("copies", "second_copies"))


@pytest.mark.parametrize("cpu", [AVX2, AVX512], ids=["16", "32"])
def test_a_temporary_that_is_read_twice_needs_a_register_in_every_copy(cpu):
    half = cpu.vector_registers // 2
    assert copies(pick(summed(DISTANCE), cpu)) <= half < copies(pick(summed(PRODUCT), cpu))


def test_copies_share_what_does_not_vary_between_them():
    problem = summed("s += a[y * n + k] * (b[k * n + x] - b[x]);")
    survey = Survey(problem, specialise(problem))
    tile = Shape.over(Tiling("x", 16, 4), Tiling("y", 1, 6))
    assert saved_operations(survey, tile, survey.nests[0]) == (24 - 4) * 384


def test_a_recurrence_through_an_array_gets_copies_to_wait_beside_it():
    loop = "for (int k = 1; k < n; k++) c[x * n + k] = a[x * n + k] / c[x * n + k - 1];"
    assert copies(pick(square(loop, 512, "x"))) >= 4


def test_a_tiny_call_gets_short_code():
    assert copies(pick(summed(PRODUCT, 8))) <= 2


@pytest.mark.parametrize(("n", "ahead"), [(128, 0), (1024, 4)])
def test_a_walk_down_columns_is_prefetched_only_from_afar(n, ahead):
    walk = "float s = 0; for (int k = 0; k < n; k++) s += a[k * n + x]; c[x] = s;"
    assert pick(square(walk, n, "x"))["prefetch"] == ahead


def test_passing_over_hopeless_tiles_loses_nothing(monkeypatch):
    problem = summed(PRODUCT)
    (pruned,) = best_plans(problem, AVX2.scheduler, 1)
    monkeypatch.setattr(options, "FEW_SHAPES", 10**6)
    assert best_plans(problem, AVX2.scheduler, 1) == [pruned]

import pytest
from agreement import assert_agrees
from originals import reference_for
from small_kernels import in_blocks
from tilewright.recipes.build import build_program
from tilewright.recipes.steps import Specialise, Vectorise
from tilewright.targets.cpu import probe_cpu

KERNEL = """__global__ void k(const float* a, float* out) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= 37) return;
    float m = a[i + 1], inv = rsqrtf(a[i]);
    {}
}}"""


@pytest.mark.parametrize(
    ("use", "is_joined"),
    [
        ("out[i] = m * inv * inv * inv;", True),
        ("out[i] = 2 + inv * (inv * inv);", True),
        ("out[i] = inv * m * inv * a[0] * inv - inv * inv * inv;", True),
        ("if (m > 1) out[i] = inv * inv * inv;", True),
        ("out[i] = inv * inv * inv + inv;", False),
        ("out[i] = inv * inv * inv * inv;", False),
        ("out[i] = inv * inv * inv * (inv + m);", False),
        ("if (m > 1) inv = m; out[i] = inv * inv * inv;", False),
        ("inv = rsqrtf(inv); out[i] = inv * inv * inv;", None),
    ],
)
def test_a_root_that_is_only_cubed_is_refined_once(use, is_joined):
    assert is_joined in (None, "times_rsqrt_cubed" in checked_source(use))


@pytest.mark.parametrize(
    ("use", "routine"),
    [
        ("out[i] = m / sqrtf(a[i]);", "refined_rsqrt"),
        ("inv = 1 / sqrtf(m); out[i] = inv * inv * inv;", "times_rsqrt_cubed"),
        ("float odd = 1 / (i % 2 * m); out[i] = (i % 3 - 1) / sqrtf(odd);", "refined_rsqrt"),
        ("out[i] = (i % 3 - 1) / sqrtf(i % 4 - 1.0f);", "refined_rsqrt"),
    ],
)
def test_a_division_by_a_root_is_a_reciprocal_root_unless_math_is_strict(use, routine):
    assert routine in checked_source(use)
    assert routine not in checked_source(use, relaxed=False)


def checked_source(use, relaxed=True):
    cpu = probe_cpu(1)
    lanes = cpu.vector_bytes // 4
    arrays = {"a": {"shape": [38], "range": [0.5, 1.5]}, "out": {"shape": [37]}}
    case = {"scalars": {}, "launch": {"threads": [37], "block": [32]}, "arrays": arrays}
    recipe = Specialise(), *in_blocks(lanes), Vectorise("i", lanes)
    assert_agrees(KERNEL.format(use), **case, recipe=recipe, relaxed=relaxed)
    problem = reference_for(KERNEL.format(use), **case, relaxed=relaxed).problem
    return build_program(problem, recipe, cpu).source

import pytest
from originals import reference_for
from tilewright.backends.cuda.target import architectures
from tilewright.backends.own_text import own_text
from tilewright.plan.planner import best_plans
from tilewright.schedule.plans import SHARED

HOPPER = architectures()["sm_90"]
MEDIAN = """
__global__ void median(const float* in, float* out, int H, int W) {{
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= W || y >= H) return;
  float v[9];
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) v[i * 3 + j] = in[(y + i) * (W + 2) + x + j];
  {}
  out[y * W + x] = v[4];
}}"""
NETWORK = """for (int i = 0; i < 5; i++) for (int j = i + 1; j < 9; j++)
  if (v[j] < v[i]) { float t = v[i]; v[i] = v[j]; v[j] = t; }"""
INSERTION = """for (int i = 1; i < 9; i++) { float t = v[i]; int j = i - 1;
  while (j >= 0 && v[j] > t) { v[j + 1] = v[j]; j--; } v[j + 1] = t; }"""


@pytest.mark.parametrize("sort", [NETWORK, INSERTION], ids=["network", "insertion"])
def test_only_an_array_that_the_compiler_leaves_in_memory_is_moved(sort):
    pytest.importorskip("cuda.bindings")
    reference = reference_for(
        MEDIAN.format(sort),
        scalars={"H": 4096, "W": 4096},
        launch={"threads": ["W", "H"], "block": [32, 8]},
        arrays={"in": {"shape": ["H + 2", "W + 2"]}, "out": {"shape": ["H", "W"]}},
    )
    problem, emitted = reference.problem, own_text(reference.original, reference.kernel)
    is_in_memory = HOPPER.compiler.compile(emitted, problem, reference.cache).image.stack_bytes > 0
    (plan,) = best_plans(problem, HOPPER.scheduler, 1)
    is_moved = any(it.array == "v" and it.level == SHARED for it in plan.placements)
    assert is_moved == is_in_memory == (sort == INSERTION)

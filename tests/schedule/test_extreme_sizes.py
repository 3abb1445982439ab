"""The planner's own variants, at the smallest sizes and at indices that 31 bits can't hold."""

import numpy as np
import pytest
from agreement import assert_agrees
from libraries import build_cpu_library
from originals import reference_for, shared_cache
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.emulator.executor import compile_kernel
from tilewright.emulator.memory import allocate
from tilewright.plan.planner import best_plans
from tilewright.schedule.variants import variants_of
from tilewright.verify.inputs import arguments_of

TARGETS = pytest.mark.parametrize("target_name", ["cpu", "cuda:sm_90"])
PRODUCT = """__global__ void k(const float* A, const float* B, float* C, int M, int N, int K) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= N || y >= M) return;
    float sum = 0;
    for (int k = 0; k < K; k++) sum += A[y * K + k] * B[k * N + x];
    C[y * N + x] = sum;
}"""
FAR_APART = """__global__ void k(const unsigned char* from, unsigned char* to, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) to[INDEX] = from[INDEX] + 1;
}"""


def leading_recipes(problem, target):
    """The general mapping and the two most promising variants."""
    variants = variants_of(problem, best_plans(problem, target.scheduler, 2), target.scheduler)
    return [variant.recipe for variant in variants[:3]]


@TARGETS
@pytest.mark.parametrize(
    "sizes", [(0, 5, 5), (5, 5, 0), (1, 1, 1), (3, 2, 4), (37, 67, 13)], ids=str
)
def test_a_size_of_none_one_a_few_or_a_prime_gives_the_originals_result(target_name, sizes):
    shapes = {"A": ["M", "K"], "B": ["K", "N"], "C": ["M", "N"]}
    config = {
        "scalars": dict(zip("MNK", sizes, strict=True)),
        "launch": {"threads": ["N", "M"], "block": [16, 16]},
        "arrays": {name: {"shape": shape} for name, shape in shapes.items()},
    }
    target = describe_target(target_name, 2)
    for recipe in leading_recipes(reference_for(PRODUCT, **config).problem, target):
        assert_agrees(PRODUCT, **config, recipe=recipe, target=target)


@TARGETS
@pytest.mark.parametrize(
    ("index", "place"),
    [
        ("i * 50000000LL", lambda i: i * 50_000_000),
        ("i + 2147483600u", lambda i: i + 2_147_483_600),
        ("i + 4294967290u", lambda i: (i - 6) % 2**32),
        ("i * 100000007u", lambda i: i * 100_000_007 % 2**32),
    ],
    ids=["64 bits", "past 2^31", "a sum wraps", "a product wraps"],
)
def test_an_index_past_31_bits_or_one_that_wraps_finds_its_element(target_name, index, place):
    """Only the pages that are touched take memory."""
    count, target = 83, describe_target(target_name, 2)
    problem = reference_for(
        FAR_APART.replace("INDEX", index),
        scalars={"N": count},
        launch={"threads": ["N"], "block": [32]},
        arrays={name: {"shape": [2**32], "fill": 0} for name in ("from", "to")},
    ).problem
    places, recipes = place(np.arange(count)), leading_recipes(problem, target)
    assert len(recipes) > 1
    for recipe in recipes:
        arrays = {name: allocate((2**32,), np.uint8) for name in ("from", "to")}
        arrays["from"][places] = np.arange(count)
        emitted, arguments = emit_recipe(problem, recipe, target), arguments_of(problem, arrays)
        if target_name == "cpu":
            library = build_cpu_library(emitted, problem.relaxed, shared_cache())
            kernel = load_entry(library, emitted.entry, problem.kernel.parameters)
            kernel.bind(list(arguments.values()), problem.launch)()
        else:
            kernel = compile_kernel(emitted.source, emitted.entry, shared_cache())
            kernel.launch(emitted.launch or problem.launch, arguments)
        assert arrays["to"][places].tolist() == list(range(1, count + 1))

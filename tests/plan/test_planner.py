"""A plan depends on what a kernel does, and not on how it is spelt."""

import pytest
from originals import reference_for
from small_kernels import Small
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.ir import For, Var
from tilewright.ir.walk import expressions, statements
from tilewright.plan.planner import best_plans
from tilewright.schedule.plans import SHARED
from tilewright.schedule.variants import variants_of
from tilewright.transforms.nests import renamed
from tilewright.transforms.normalise.specialise import specialise

IDS = "".join(f"int {a} = blockIdx.{a} * blockDim.{a} + threadIdx.{a};" for a in "xy")
SQUARE = {"threads": ["N", "N"], "block": [16, 16]}
PLAIN = f"""{IDS} if (x < N && y < N) {{
    float sum = 0; for (int k = 0; k < N; k++) sum += A[y * N + k] * B[k * N + x];
    C[y * N + x] = sum; }}"""
SPELLINGS = {
    "pointers": (
        f"""{IDS} if (x >= N || y >= N) return;
        const float *p = A + y * N, *q = B + x; float sum = 0; int k = 0;
        while (k != N) {{ sum += *p++ * *q; q += N; ++k; }}
        C[x + N * y] = sum;""",
        SQUARE,
    ),
    "flat": (
        """unsigned id = blockIdx.x * blockDim.x + threadIdx.x; if (id >= N * N) return;
        int y = id / N, x = id % N; float sum = 0;
        for (int k = 1; k <= N; k++) sum += A[y * N + k - 1] * B[(k - 1) * N + x];
        C[id] = sum;""",
        {"threads": ["N * N"], "block": [192]},
    ),
}


def product_problem(body, launch):
    text = f"__global__ void k(const float* A, const float* B, float* C, int N) {{ {body} }}"
    arrays = {name: {"shape": ["N", "N"]} for name in "ABC"}
    return reference_for(text, scalars={"N": 1000}, launch=launch, arrays=arrays).problem


def without_names(kernel):
    counters = [stmt.counter for stmt in statements(kernel.body) if isinstance(stmt, For)]
    others = [e for e in expressions(kernel.body) if isinstance(e, Var) and e not in counters]
    variables = dict.fromkeys(counters + others)
    return renamed(kernel.body, {v.name: Var(f"v{n}", v.type) for n, v in enumerate(variables)})


def decisions(plan):
    tiling = plan.tiling()
    shape = [part[1:] for part in (*tiling.axes, *tiling.loops)]
    return shape, [(p.array, p.level, p.bytes) for p in plan.placements], plan.predicted_ms


@pytest.mark.parametrize(("body", "launch"), SPELLINGS.values(), ids=SPELLINGS)
def test_another_spelling_has_the_same_form_and_plan(body, launch):
    plain, other = product_problem(PLAIN, SQUARE), product_problem(body, launch)
    assert without_names(specialise(other)) == without_names(specialise(plain))
    cpu = describe_target("cpu", 2)
    assert decisions(*best_plans(other, cpu.scheduler, 1)) == decisions(
        *best_plans(plain, cpu.scheduler, 1)
    )


def test_the_plans_for_a_product_on_a_gpu_stage_both_factors_and_give_different_code():
    problem, gpu = product_problem(PLAIN, SQUARE), describe_target("cuda:sm_90", 2)
    plans = best_plans(problem, gpu.scheduler, 3)
    assert {p.array for p in plans[0].placements if p.level == SHARED} == {"A", "B"}
    assert [(plan.rank, plan.solver_status) for plan in plans] == [(n, "optimal") for n in range(3)]
    variants = variants_of(problem, plans, gpu.scheduler)[1:4]
    sources = (emit_recipe(problem, variant.recipe, gpu).source for variant in variants)
    assert len({source.partition("extern")[2] for source in sources}) == 3


@pytest.mark.parametrize("target", ["cpu", "cuda:sm_80", "dsp"])
def test_the_first_pick_is_the_first_variant_and_another_takes_any_size(target):
    text = """__global__ void k(const float* x, float* y, int N, int T) {
        int i = blockIdx.x * blockDim.x + threadIdx.x; if (i >= N) return;
        float sum = 0; for (int t = 0; t < T; t++) sum += x[i + t]; y[i] = sum; }"""
    problem = reference_for(
        text,
        scalars={"N": 500, "T": 5},
        launch={"threads": ["N"], "block": [64]},
        arrays={"x": {"shape": ["N + T"]}, "y": {"shape": ["N"]}},
    ).problem
    scheduler = describe_target(target, 2).scheduler
    _, *variants = scheduler.variants(problem, scheduler.plans(problem))
    picks = list(scheduler.first_picks(problem, any_size=False))
    assert picks[0].recipe == variants[0].recipe
    assert len({pick.name for pick in picks}) == len(picks) == 4
    wide = next(scheduler.first_picks(problem, any_size=True))
    assert wide.recipe == next(it for it in variants if it.any_size).recipe != picks[0].recipe


def test_a_kernel_that_does_nothing_has_no_plan():
    assert (
        best_plans(Small("if (i > N) out[i] = 1;").problem, describe_target("cpu", 2).scheduler)
        == []
    )

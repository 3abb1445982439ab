"""Kernels of several loop nests, from the plan to the code that it becomes."""

import random
from dataclasses import replace

import pytest
from agreement import assert_agrees
from originals import reference_for
from tilewright.analysis.shared_layout import fixed_shared_bytes
from tilewright.analysis.survey import Survey
from tilewright.backends import describe_target
from tilewright.backends.emitting import apply_recipe, emit_recipe
from tilewright.plan.lifetimes import with_lifetimes
from tilewright.plan.options import Solution
from tilewright.plan.placements import placements
from tilewright.plan.planner import best_plans
from tilewright.plan.repricing import predicted_ms
from tilewright.schedule.plans import CACHE, SHARED, Plan
from tilewright.schedule.variants import variants_of
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import specialise

START = "int p = blockIdx.x * blockDim.x + threadIdx.x; if (p >= N) return; int s = p;"
LAUNCH = {"threads": ["N"], "block": [64]}
GPU, CPU = describe_target("cuda:sm_90", 2), describe_target("cpu", 2)


def kernel(body, n, sizes):
    tables = "".join(f"const int* {name}, " for name in sizes if name != "out")
    text = f"__global__ void k({tables}int* out, int N) {{\n{START}\n{body}\n}}"
    arrays = {name: {"shape": [size], "range": [0, 50]} for name, size in sizes.items()}
    return text, {"scalars": {"N": n}, "launch": LAUNCH, "arrays": arrays}


def problem_of(text, config):
    return reference_for(text, **config).problem


def sweeps(table, passes=24):
    """Goes through all of a table again and again, so that no chunk of it is ever done with."""
    inner = f"for (int d = 0; d < 2048; d++) s = (s >> 1) + ({table}[d] ^ (p + k));"
    return f"for (int k = 0; k < {passes}; k++) {inner}\n"


def test_tables_that_do_not_fit_together_take_turns_in_the_same_shared_memory():
    room = 10_000
    small = replace(GPU, shared_per_multiprocessor=room + GPU.shared_reserved, multiprocessors=1)
    sizes = {"A": 2048, "B": 2048, "C": 2048, "out": 1024}
    problem = problem_of(*kernel("".join(map(sweeps, "ABC")) + "out[p] = s;", 1024, sizes))
    (plan,) = best_plans(problem, small.scheduler, 1)
    held = [(p.array, p.first, p.last) for p in plan.placements if p.level == SHARED]
    assert held == [("A", 0, 0), ("B", 1, 1), ("C", 2, 2)]
    assert [region.split(":")[-2] for region in plan.regions] == ["3", "4", "5"]
    assert predicted_ms(problem, [plan], [small.scheduler]) == [[pytest.approx(plan.predicted_ms)]]
    recipe = variants_of(problem, [plan], small.scheduler)[1].recipe
    assert 4 * 2048 <= fixed_shared_bytes(apply_recipe(problem, recipe)) <= room


def random_nests(rng):
    """Tables that several nests read, a written array, a branch and an array of a thread's own."""
    nests = [
        "for (int k = 0; k < 20; k++) s += {0}[k] * {1}[k + 3];",
        "for (int k = 0; k < 33; k++) for (int d = 0; d < 5; d++) s += {0}[5 * k + d] ^ {1}[d];",
        "for (int k = 0; k < 7; k++) s = s / 2 + {0}[p + k];",
        "for (int k = 0; k < 18; k++) s += {0}[18 * p + k] * {1}[k];",
        "if ({0}[p] > 20) for (int k = 0; k < 9; k++) s += {1}[k]; else s -= {1}[40];",
        "{{ int v[6]; for (int k = 0; k < 6; k++) v[k] = {0}[k] + s; s += v[{1}[p] % 6]; }}",
    ]
    body = [rng.choice(nests).format(*rng.sample("ABC", 2)) for _ in range(rng.randint(2, 4))]
    write = rng.randrange(len(body))
    body.insert(write, "for (int k = 0; k < 6; k++) out[k * N + p] = s + A[k];")
    read = rng.randint(write + 1, len(body))
    body.insert(read, "for (int k = 0; k < 6; k++) { s += out[k * N + p]; out[k * N + p] = s; }")
    n = rng.choice([37, 128, 301])
    sizes = dict.fromkeys("ABC", 18 * n) | {"out": 6 * n, "sums": n}
    text, config = kernel("\n".join(body) + "\nsums[p] = s;", n, sizes)
    return text.replace("const int* sums", "int* sums"), config


def random_phased_recipe(problem, target, rng):
    """Any placement, whatever it costs."""
    survey = Survey(problem, specialise(problem))
    few = lambda shape: shape.first.copies <= 2 and shape.chunk <= 16 and shape.resident <= 1  # noqa: E731
    able = [o for o in target.scheduler.options(survey, few) if o.barrier_ms < float("inf")]
    option = rng.choice(able)
    if target is CPU and not (option.shape.first.aligned or option.shape.spread):
        cut = option.shape.with_loop(survey.main_loop, chunk=rng.choice([0, 4]))
        option = replace(option, shape=cut)
    option = with_lifetimes(survey, option)
    placed = {}
    for section, allocations in option.allocations.items():
        placed[section], start = (), 0
        while later := [allocation for allocation in allocations if allocation.first >= start]:
            own = [
                allocation
                for allocation in later
                if allocation.first == min(h.first for h in later)
            ]
            allocation = rng.choices(own, [1 if h.level == CACHE else 4 for h in own])[0]
            placed[section], start = (*placed[section], allocation), allocation.last + 1
    rows = tuple(placements(survey, Solution(option, placed, "", 0), "ilp"))
    plan = Plan(0, option.shape.stated(), rows, 1, "", 0, 1)
    return variants_of(problem, [plan], target.scheduler)[1].recipe


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("target", [CPU, GPU], ids=["cpu", "cuda"])
def test_any_lifetimes_keep_the_result(target, seed):
    rng = random.Random(seed)
    text, config = random_nests(rng)
    problem, refusals = problem_of(text, config), []
    for _ in range(4):
        recipe = random_phased_recipe(problem, target, rng)
        try:
            emit_recipe(problem, recipe, target)
        except Illegal as refusal:
            refusals.append(refusal)
            continue
        return assert_agrees(text, **config, recipe=recipe, target=target)
    pytest.fail(f"every recipe was refused: {refusals}")

import random
import re
from dataclasses import replace

import pytest
from dataflow_kernels import network, with_body
from tilewright.backends.cuda.planning.warp_plans import with_warp_plans
from tilewright.backends.cuda.planning.warp_variants import with_warp_variants
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.emitting import emit_recipe
from tilewright.ir import Barrier, NamedBarrier
from tilewright.ir.build import integer
from tilewright.ir.walk import rewrite_statements, statements
from tilewright.plan.planner import best_plans
from tilewright.schedule.recipe import from_json, to_json
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.steps.warps import SpecialiseWarps
from tilewright.schedule.variants import variants_of
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import specialise
from tilewright.verify.emitted_cuda import check_whole_grid

H100 = describe_architecture("sm_90")
STEP = SpecialiseWarps(warps=4, buffer=16, resident=1, registers=128, shared_bytes=48 * 1024)


def verdict_of(reference, *steps):
    case = reference.full_case_at_any_cost()
    emitted = emit_recipe(case.problem, (Specialise(), *steps), H100)
    return check_whole_grid(case, emitted, reference.cache)


def layout_of(reference, step=STEP):
    return step.layout(specialise(reference.problem), reference.problem)


@pytest.mark.parametrize("seed", range(6))
def test_a_random_network_agrees_with_the_original(seed):
    draw = random.Random(seed)
    step = replace(
        STEP,
        warps=draw.choice([2, 3, 4, 7]),
        buffer=draw.choice([4, 12, 32, 200]),
        registers=draw.choice([32, 128]),
        shared_bytes=200_000,
        jam=draw.choice([1, 2, 3]),
        striped=bool(seed % 2),
        copies=1 + seed // 2 % 2,
    )
    verdict = verdict_of(network(seed), step)
    assert verdict.ok, verdict.message


def test_an_array_stays_in_registers_unless_other_warps_read_it():
    body = """double y[12];
        for (int k = 0; k < 12; k++) y[k] = x[k] + x[11 - k];
        for (int k = 0; k < 12; k++) out[k * N + i] = y[k];"""
    layout = layout_of(with_body(body))
    assert layout.placed.in_registers == {"y"}
    assert [bool(step.barrier) for step in layout.steps] == [False, True, False]
    assert layout_of(with_body(body), replace(STEP, registers=28)).placed.in_registers == set()


def test_strict_math_leaves_a_sum_in_its_order():
    body = """double s = 0;
        for (int k = 0; k < 12; k++) s += x[k] * 1e9;
        for (int k = 0; k < 12; k++) out[k * N + i] = s - x[k];"""
    assert "s_parts" in layout_of(with_body(body)).offsets
    strict = with_body(body, relaxed=False)
    assert "s_parts" not in layout_of(strict).offsets
    assert verdict_of(strict, STEP).ok


@pytest.mark.parametrize(
    ("body", "step", "reason"),
    [
        ("out[i] = x[(int)(11 * time[i])];", STEP, "only known at run time"),
        ("atomicAdd(out, x[3]);", STEP, "atomics"),
        ("out[i] = x[0] + x[5];", replace(STEP, shared_bytes=1024), "fit neither"),
        ("out[i] = x[0];", replace(STEP, warps=33), "2 to 32"),
    ],
)
def test_what_cannot_be_divided_is_refused(body, step, reason):
    with pytest.raises(Illegal, match=reason):
        layout_of(with_body(body), step)


def test_a_users_kernel_gets_plans_and_variants_beside_its_others():
    problem = network(0).problem
    others = best_plans(problem, H100.scheduler, 2)
    plans = with_warp_plans(problem, H100, others)
    assert [plan.rank for plan in plans] == list(range(len(plans)))
    assert len({plan.shape["warps"] for plan in plans[len(others) :]}) > 1
    variants = with_warp_variants(plans, variants_of(problem, others, H100.scheduler))
    divided = [isinstance((v.recipe or [None])[-1], SpecialiseWarps) for v in variants[:3]]
    assert divided == [False, True, False]
    assert from_json(to_json(variants[1].recipe)) == variants[1].recipe


class Planted(Specialise):
    """Changes the first barrier of one kind."""

    def __init__(self, is_chosen, change):
        vars(self).update(is_chosen=is_chosen, change=change)

    def apply(self, kernel, problem):
        chosen = next(stmt for stmt in statements(kernel.body) if self.is_chosen(stmt))
        body = rewrite_statements(kernel.body, lambda s: self.change(s) if s == chosen else (s,))
        return replace(kernel, body=body)


def only_arrives(stmt):
    return isinstance(stmt, NamedBarrier) and not stmt.waits


def waits(stmt):
    return isinstance(stmt, NamedBarrier) and stmt.waits


@pytest.mark.parametrize(
    ("is_chosen", "change", "complaint"),
    [
        (lambda s: isinstance(s, Barrier), lambda s: (), "races|before any thread"),
        (waits, lambda s: (replace(s, waits=False),), "races|before any thread"),
        (only_arrives, lambda s: (), "deadlock"),
        (only_arrives, lambda s: (replace(s, threads=integer(48)),), "barrier"),
        (only_arrives, lambda s: (s, s), "barrier"),
    ],
)
def test_the_host_finds_a_planted_fault(is_chosen, change, complaint, relay):
    verdict = verdict_of(relay, STEP, Planted(is_chosen, change))
    assert not verdict.ok
    assert re.search(complaint, verdict.message), verdict.message


@pytest.fixture(scope="module")
def relay():
    """One warp reads what all have written, and then all read what it has."""
    reference = with_body(
        """x[0] = x[1] + x[2] + x[3] + x[4];
        for (int k = 0; k < 12; k++) x[k] += k == 0 ? 1 : 2;
        for (int k = 0; k < 12; k++) out[k * N + i] = x[0] * x[11 - k] + x[(k + 1) % 12];"""
    )
    assert verdict_of(reference, STEP).ok
    return reference

"""The three planners, their suggestions, and what they do when nothing fits."""

import pytest
from small_kernels import Small
from tilewright.backends import describe_target
from tilewright.plan.planner import best_plans
from tilewright.records.tables import read_table, write_table
from tilewright.schedule.plans import CACHE, INFEASIBLE, REGISTERS, SHARED, Plan
from tilewright.schedule.steps.nests import RewriteLoops
from tilewright.schedule.variants import variants_of

CPU, GPU = describe_target("cpu", 2), describe_target("cuda:sm_90", 2)
TWO_LOOPS = "for (int k = 0; k < 64; k++)\nfor (int j = 0; j < 24; j++)"
UPDATES = Small(f"{TWO_LOOPS} out[j * N + i] += a[k * 24 + j] * i;", n=85)
ROWS = Small(f"int s = 0; {TWO_LOOPS} s = s / 2 + (a[24 * i + j] ^ k); out[i] = s;", n=85)


def test_greedy_is_no_better_and_none_stages_nothing():
    ilp, greedy, none = (
        best_plans(ROWS.problem, CPU.scheduler, 3, p) for p in ("ilp", "greedy", "none")
    )
    assert ilp[0].predicted_ms <= greedy[0].predicted_ms < none[0].predicted_ms
    assert {placement.level for plan in none for placement in plan.placements} == {CACHE}
    assert [plans[0].planner for plans in (ilp, greedy, none)] == ["ilp", "greedy", "none"]


def test_a_legal_suggestion_names_its_line_survives_storage_and_becomes_a_right_variant(tmp_path):
    plans = best_plans(UPDATES.problem, CPU.scheduler, 4)
    (suggestion,) = plans[0].suggestions
    assert (suggestion.kind, suggestion.applied, suggestion.obstacle) == ("interchange", True, "")
    assert suggestion.position.endswith("kernel.cu:4:1") and "line 5" in suggestion.text
    assert not plans[-1].suggestions[0].applied
    path = tmp_path / "plans.parquet"
    write_table(path, Plan, plans, {})
    stored = read_table(path, Plan)
    assert stored == plans
    _, *steps = variants_of(UPDATES.problem, stored, CPU.scheduler)[1].recipe
    assert steps[0] == RewriteLoops("interchange", ("k", "j"))
    UPDATES.assert_agrees(*steps)


def test_an_illegal_suggestion_is_reported_and_never_applied():
    small = Small(f"int s = 1; {TWO_LOOPS} out[j * N + i] += s = s / 2 + a[k * 24 + j];", n=85)
    plans = best_plans(small.problem, CPU.scheduler, 2)
    (suggestion,) = plans[0].suggestions
    assert "depend on their order" in suggestion.obstacle
    recipes = [variant.recipe for variant in variants_of(small.problem, plans, CPU.scheduler)]
    assert not any(isinstance(step, RewriteLoops) for recipe in recipes for step in recipe)


def test_a_target_that_no_shape_fits_keeps_the_original_and_names_the_limit():
    small = Small("int v[40000]; v[pick[i]] = i; v[a[i]] = 2; out[i] = v[pick[i]];")
    dsp = describe_target("dsp", 2)
    (plan,) = best_plans(small.problem, dsp.scheduler)
    assert plan.solver_status == INFEASIBLE
    assert "more bytes of vector scratchpad" in plan.limit
    assert [variant.name for variant in variants_of(small.problem, [plan], dsp.scheduler)] == [
        "general"
    ]


@pytest.mark.parametrize(("index", "level"), [("j", REGISTERS), ("pick[i + j + k]", SHARED)])
def test_an_array_of_each_thread_leaves_local_memory(index, level):
    small = Small(
        "int v[40], s = 0; for (int j = 0; j < 40; j++) v[j] = a[i + j];"
        f"{TWO_LOOPS} s = s / 2 + v[{index}]; out[i] = s;"
    )
    plans = best_plans(small.problem, GPU.scheduler, 1)
    assert [p.level for p in plans[0].placements if p.array == "v"] == [level]
    small.assert_agrees(*variants_of(small.problem, plans, GPU.scheduler)[1].recipe[1:], target=GPU)

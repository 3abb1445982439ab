"""Programs from their text to their plans, variants and report, for a processor of fixed sizes."""

from dataclasses import replace
from functools import cache

import pytest
from report_tables import MEASURED, write_results
from rewritten import Programs
from tilewright.backends import describe_target
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.emitting import apply_recipe
from tilewright.plan.programs.survey import ProgramSurvey
from tilewright.records.layout import TargetFiles
from tilewright.records.results import PlanRow
from tilewright.records.tables import read_table, write_table
from tilewright.report.page import write_report
from tilewright.report.programs import program_drawings
from tilewright.schedule.plans import Plan
from tilewright.schedule.recipe import from_json
from tilewright.schedule.steps.programs import TuneLaunch, Wavefront

CPU = CpuTarget("made up", 2, 32, 16, 32 << 10, 1 << 20, 16 << 20)
H, W = 2000, 3000
PROGRAMS = Programs(
    {
        "steps": """for (step = 0; step < steps; step++) {
            grid 1: a[p] += b[p - w] + b[p + w];
            grid 1: b[p] += a[p - w] + a[p + w];
            }""",
        "periodic": """for (step = 0; step < steps; step++) {
            grid 0: a[p] += b[(p / w + h - 1) % h * w + p % w] + b[(p / w + 1) % h * w + p % w];
            grid 0: b[p] += a[p];
            }""",
        "chain": """grid 0: t[p] = expf(a[p]) / sinf(b[p]);
            grid 2: out[p] = t[p - 2 * w] + t[p - w] + t[p] + t[p + w] + t[p + 2 * w];""",
        "total": """flat 1: sums[0] = 0;
            block n: total += a[p]; => sums[0]
            flat n: out[p] = a[p] / sums[0];""",
        "gather": """flat n: b[p] += a[p];
            flat n: out[p] = b[(int)a[p]];""",
        "host": """for (step = 0; step < steps; step++) {
            flat n: a[p] *= 0.5f;
            float first; cudaMemcpy(&first, a, 4, cudaMemcpyDeviceToHost); if (first < 1) break;
            }""",
        "shrinking": """for (step = 0; step < h - 1; step++) {
            flat (h - step - 1) * w: a[(step + 1) * w + p] -= a[step * w + p % w];
            }""",
    }
)


@cache
def problem_of(name, **scalars):
    return PROGRAMS.get(name, **{"h": H, "w": W, "steps": 32} | scalars).problem


@cache
def plans_of(name, planner="ilp", cpu=CPU):
    return cpu.scheduler.plans(problem_of(name), planner)


def survey_of(name, **scalars):
    program = PROGRAMS.get(name, **{"h": H, "w": W, "steps": 32} | scalars)
    return ProgramSurvey(program.problem, program.after())


def test_each_stencil_lags_the_one_before_by_a_row():
    survey = survey_of("steps")
    ((batch, count),) = survey.batches.of(survey.sites, 8).items()
    assert (count, batch.skew * (H - 2)) == (8, pytest.approx(7))
    assert batch.stays["a"].bytes == pytest.approx(4 * H * W, rel=0.02)


def test_a_periodic_edge_does_not_end_a_batch():
    (group,) = plans_of("periodic")[0].program.groups
    assert group.kind == "wavefront" and group.moved_bytes < 32 * 4 * H * W


def test_launches_that_shrink_and_share_a_row_have_no_lag():
    survey = survey_of("shrinking", h=200)
    (batch, *_) = survey.batches.of(survey.sites, 16)
    assert (batch.launches.total(), batch.skew) == (16, 0)
    moved = survey.runs["k1"] * survey.work["k1"].uses[-1].bytes
    assert moved == pytest.approx(4 * W * sum(range(200)), rel=0.05)


def test_a_loop_that_is_too_long_to_follow_is_still_counted():
    assert [site.runs for site in survey_of("steps", steps=20_000).sites.values()] == [20_000] * 2


def test_the_depth_in_time_follows_the_capacity():
    small = replace(CPU, l2_bytes=256 << 10, l3_bytes=0)
    (deep,), (shallow,) = (plans_of("steps", cpu=cpu)[0].program.groups for cpu in (CPU, small))
    assert 1 <= shallow.depth < deep.depth and shallow.kind == "wavefront"
    # A step keeps two more rows of each of two arrays.
    assert (2 * shallow.depth - 1) * 2 * 4 * W <= shallow.bytes <= 256 << 10
    assert deep.moved_bytes == pytest.approx(32 / deep.depth * 4 * 4 * H * W, rel=0.05)


def test_a_costly_temporary_rolls_and_is_not_recomputed():
    plan = plans_of("chain")[0]
    assert [(it.array, it.level) for it in plan.placements] == [("t", "rolling buffer")]
    (wave,) = from_json(plan.program.groups[0].last_steps)
    assert (wave.sites, wave.folded) == (("k1", "k2"), ("t",))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("total", ["`k3` must wait", "reads `sums`", "updates `sums` at line", "only complete"]),
        ("gather", ["`k2` must wait", "writes `b` at line", "data decides"]),
        ("host", ["the host reads or writes an array between `k1`"]),
    ],
)
def test_an_obstacle_names_the_dependence_and_its_lines(name, words):
    obstacle = plans_of(name)[0].program.obstacles[0]
    assert all(word in obstacle for word in ["programs.cu:", *words]), obstacle


def test_without_a_planner_the_kernels_run_in_order():
    (plan,) = plans_of("steps", "none")
    assert [group.kind for group in plan.program.groups] == ["", ""]
    assert plan.predicted_ms > plans_of("steps", "greedy")[0].predicted_ms


def test_the_first_variants_differ_in_what_matters_and_one_has_the_kernels_in_order():
    problem, plans = problem_of("steps"), plans_of("steps")
    general, *variants = CPU.scheduler.variants(problem, plans)
    assert not general.recipe and 6 <= len(variants) <= 20
    assert len({tuple(it.choices.items()) for it in variants}) == len(variants)
    waves = [[step for step in it.recipe if isinstance(step, Wavefront)] for it in variants[:6]]
    assert [] in waves and len({wave.launches for own in waves for wave in own}) > 1
    assert waves[0] == list(from_json(plans[0].program.groups[0].last_steps))
    for variant in variants:
        assert {s.site for s in variant.recipe if isinstance(s, TuneLaunch)} == {"k1", "k2"}
    apply_recipe(problem, variants[0].recipe)


def test_the_best_plan_for_a_gpu_keeps_its_tiles_in_shared_memory():
    program, gpu = PROGRAMS.get("steps", h=H, w=W, steps=4), describe_target("cuda:sm_80", 1)
    (group,) = gpu.scheduler.plans(program.problem)[0].program.groups
    assert (group.kind, group.level) == ("overlapped tiles", "shared")
    assert 0 < group.bytes <= group.capacity and group.depth > 1


def test_the_page_draws_the_program_before_and_after_from_the_stored_plans(tmp_path):
    plans, files = plans_of("chain"), TargetFiles(tmp_path, "blur", "cpu")
    write_results(tmp_path, [MEASURED])
    write_table(files.plans, PlanRow, plans, {})
    assert read_table(files.plans, Plan) == plans
    before, after = program_drawings(plans[0])
    assert [len(it.blocks) for it in (before, after)] == [2, 1]
    arrays = [it.moved_bytes / (4 * H * W) for it in (before, after)]
    assert arrays == pytest.approx([5, 3], rel=0.02)
    write_report(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count('<figure class="program">') == 2 and "They were not counted." in page
    assert "Memory plan" not in page

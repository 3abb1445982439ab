import pytest
from rewritten import Programs, allocations, sites
from tilewright import ir
from tilewright.analysis.programs.pointers import launches_in
from tilewright.ir.walk import contains, loops_in
from tilewright.schedule.steps.rewrites import FuseLaunches, TotalRows
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.plain import parts_of
from tilewright.transforms.programs.common.view import View

# Each has its text, the launches that join `k1`, and the launches and allocations that remain.
LEGAL = {
    "shifted": (
        """
        grid 0: t[p] = a[p] * 2;
        grid 1: out[p] = t[p + w - 1] + b[p];
        flat n: b[p] = a[p] + 1;
        """,
        ["k2"],
        ["k1", "k3"],
        [],
    ),
    "rows_and_flat": (
        """
        grid 1: a[p] += b[p - w];
        flat n: work[p] = a[p] * a[p];
        flat n: out[p] = work[p] - b[p];
        """,
        ["k2", "k3"],
        ["k1"],
        [],
    ),
    "past_others_into_a_sum": (
        """
        cudaMemset(sums, 0, 4);
        for (; step < steps; step++) {
        flat n: a[p] += sums[step] / n * b[p];
        cudaMemset(sums + step + 1, 0, 4);
        flat n: out[p] += a[n - 1 - p];
        block n: total = a[p] * b[p]; => sums[step + 1]
        }""",
        ["k3"],
        ["fill_sums", "fill_sums_2", "k1", "k2"],
        ["sums"],
    ),
    "read_in_the_next_trip": (
        """
        cudaMemset(t, 0, 4 * n);
        for (; step < steps; step++) {
        flat n: b[p] += t[p];
        flat n: t[p] = a[p] + b[p];
        flat n: out[p] += t[p];
        }""",
        ["k2", "k3"],
        ["fill_t", "k1"],
        ["t"],
    ),
}
ILLEGAL = {
    "two_distances": ("flat n: t[p] = a[p];\nflat n - 1: b[p] = t[p] + t[p + 1];", "meet in `t`"),
    "overwrites_a_neighbour": (
        "grid 1: b[p] = a[p] + a[p - w];\ngrid 1: a[p] = b[p];",
        r"`k1` \(line \d+\) and `k2` \(line \d+\) may meet in `a`",
    ),
    "shifts_disagree": (
        "flat n: t[p] = a[p]; u[p] = b[p];\nflat n - 1: out[p] = t[p] + u[p + 1];",
        "meet in",
    ),
    "mirrored": ("flat n: t[p] = a[p];\nflat n: b[p] = t[n - 1 - p];", "meet in `t`"),
    "transposed": ("grid 0: t[p] = a[p];\ngrid 0: b[p] = t[x * h + y];", "meet in `t`"),
    "gathered": ("flat n: t[p] = a[p];\nflat n: b[p] = t[(int)a[p]];", "meet in `t`"),
    "one_row_for_all": ("grid 0: t[p] = a[p];\ngrid 0: b[p] = t[x];", "meet in `t`"),
    "needs_the_total": ("block n: total = a[p]; => out[0]\nflat n: b[p] /= out[0];", "in `out`"),
    "may_be_one_array": (
        "if (steps > 2) b = a;\nflat n: a[p] = 1;\nflat n: out[p] = b[n - 1 - p];",
        "may be one array",
    ),
    "host_between": (
        "flat n: a[p] += 1;\nfloat z; cudaMemcpy(&z, a, 4, cudaMemcpyDeviceToHost); step = z;"
        "\nflat n: b[p] = a[p] + step;",
        "must stay there",
    ),
    "variable_between": (
        "while (step < steps) {\nflat n: a[p] += step;\nstep++;\nflat n: b[p] += a[p] * step;\n}",
        "because of `step`",
    ),
    "swap_between": (
        "for (; step < steps; step++) {\nflat n: a[p] += 1;\nfloat* c = a; a = b; b = c;"
        "\nflat n: out[p] += a[p];\n}",
        "does not simply follow",
    ),
    "may_not_run": ("flat n: a[p] = 1;\nif (steps)\nflat n: b[p] = a[p];", "does not simply"),
    "grid_shrinks": (
        "for (; step < steps; step++) {\nflat n - 40 * step: t[p] = a[p];"
        "\nflat n - 40 * step: out[p] += t[p];\n}",
        "follows `step`",
    ),
    "prints": ('flat n: a[p] = 1;\nflat n: printf("%f", a[p]);', "prints"),
}
OTHERS = {
    "counts_and_adds": "flat w: int hits = 0; for (int k = 0; k < h; k++) {"
    " hits += a[k * w + p] > 1.5f; atomicAdd(&out[p], a[k * w + p]); }"
    " atomicAdd((int*)sums, hits);",
    "wide_margin": "grid 5: t[p] = a[p];\ngrid 5: out[p] = t[p];",
}
PROGRAMS = Programs({name: case[0] for name, case in (LEGAL | ILLEGAL).items()} | OTHERS)


@pytest.mark.parametrize("name", LEGAL)
def test_launches_become_one(name):
    program, steps = PROGRAMS.get(name), [FuseLaunches("k1", it) for it in LEGAL[name][1]]
    result = program.after(*steps)
    assert (sites(result), allocations(result)) == LEGAL[name][2:]
    program.assert_agrees(steps, {"h": 3, "w": 2, "steps": 1}, {"h": 17, "w": 4, "steps": 0})


@pytest.mark.parametrize("name", ILLEGAL)
def test_a_near_miss_is_refused(name):
    with pytest.raises(Illegal, match=ILLEGAL[name][1]):
        PROGRAMS.get(name).after(FuseLaunches("k1", "k2"))


def test_a_typical_grid_is_not_taken_for_every_one_where_all_sizes_are_fixed():
    with pytest.raises(Illegal, match="follows `step`"):
        PROGRAMS.get("grid_shrinks", fixed=("h", "w")).after(FuseLaunches("k1", "k2"))


def test_a_sum_has_one_atomic_for_each_row():
    program = PROGRAMS.get("needs_the_total", w=70)
    launch, _ = launches_in(program.after(TotalRows("k1")).body)
    (row,) = loops_in(launch.kernel.body)
    assert row.count == ir.Var("w", ir.Scalar.I32)
    assert not contains(row.body, ir.Atomic)
    program.assert_agrees([TotalRows("k1")], {"h": 2, "w": 1})


def test_strict_math_keeps_the_order_of_a_sum():
    with pytest.raises(Illegal):
        PROGRAMS.get("needs_the_total", relaxed=False).after(TotalRows("k1"))


@pytest.mark.parametrize(("relaxed", "axes"), [(True, 2), (False, 1)])
def test_strict_math_leaves_a_threads_atomics_in_one_work_item(relaxed, axes):
    program = PROGRAMS.get("counts_and_adds", relaxed=relaxed)
    assert len(parts_of(View(program.after(), program.problem).nest("k1"))[0]) == axes


def test_a_grid_never_has_more_rows_of_blocks_than_a_gpu_allows():
    steps = [FuseLaunches("k1", "k2")]
    admits = PROGRAMS.get("wide_margin").emitted(steps).specialisation.admits
    assert [admits({"h": h, "w": 13, "steps": 1}) for h in (500_000, 600_000)] == [True, False]
    with pytest.raises(Illegal, match="CUDA allows 65535"):
        PROGRAMS.get("wide_margin", h=600_000).emitted(steps)

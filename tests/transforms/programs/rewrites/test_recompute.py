import pytest
from rewritten import Programs, allocations, sites
from tilewright.schedule.steps.rewrites import Recompute
from tilewright.transforms.errors import Illegal

# Each has its text, and the launches and allocations that remain.
LEGAL = {
    "reused": (
        """
        grid 1: t[p] = a[p - 1] * b[p + w];
        grid 2: out[p] = t[p - w - 1] + t[p + w + 1];
        flat n: t[p] = a[p] - out[p];
        grid 0: b[p] = x > 0 && t[p - 1] > 0 ? t[max(y - 1, 0) * w + x] : t[y * w + (x + 1) % w];
        """,
        ["k2", "k4"],
        [],
    ),
    "cleared_border": (
        """
        cudaMemset(t, 0, 4 * n);
        for (; step < steps; step++) {
        grid 1: if (x == 1) t[p] = step; else t[p] = a[p - w] - a[p + 1];
        grid 1: b[p] = t[p - 1] + t[p + 1] + t[p - w] + t[p + w];
        flat n: a[p] += b[p];
        }""",
        ["fill_t", "k2", "k3"],
        ["t"],
    ),
    "into_a_sum": (
        """
        cudaMemset(sums, 0, 4);
        flat n: int x = p % w; t[p] = a[p] - (x > 0 ? a[p - 1] : 0); b[p] = 1;
        block n: total = t[p] * a[p]; => sums[0]
        flat 1: out[0] = sums[0];
        """,
        ["fill_sums", "k1", "k2", "k3"],
        ["sums"],
    ),
}
ILLEGAL = {
    "input_changes": (
        "flat n: t[p] = a[p];\nflat 1: a[3] = 0;\nflat n: out[p] = t[p];",
        r"needs `a` \(line \d+\)",
    ),
    "reader_changes_input": ("grid 1: t[p] = a[p + 1];\ngrid 1: a[p] = t[p];", "needs `a`"),
    "writer_changes_input": ("flat n: t[p] = a[p]; a[p] = 0;\nflat n: b[p] = t[p];", "needs `a`"),
    "host_changes_input": (
        "flat n: t[p] = a[p];\nfloat z = 0; cudaMemcpy(a, &z, 4, cudaMemcpyHostToDevice);"
        "\nflat n: out[p] = t[p];",
        "needs `a`",
    ),
    "later_trip_changes_input": (
        "flat n: t[p] = a[p];\nfor (; step < steps; step++) {"
        "\nflat n: out[p] += t[p];\nflat n: a[p] += 1;\n}",
        "needs `a`",
    ),
    "variable_changes": (
        "for (; step < steps;) {\nflat n: t[p] = step;\nstep++;\nflat n: out[p] += t[p];\n}",
        "needs `step`",
    ),
    "pointer_changes": (
        "for (; step < steps; step++) {\nflat n: t[p] = a[p];\nfloat* c = a; a = b; b = c;"
        "\nflat n: out[p] += t[p];\n}",
        "needs `a",
    ),
    "input_has_another_name": (
        "if (steps > 2) b = a;\nflat n: t[p] = a[p];\nflat n: b[p] = 0;\nflat n: out[p] = t[p];",
        "needs `a`",
    ),
    "data_decide": (
        "flat n: if (a[p] > 1.5f) t[p] = 1;\nflat n: out[p] = t[p];",
        "don't each store to one element",
    ),
    "second_store": (
        "flat n: t[p] = 1; if (a[p] > 1.5f && p == 0) t[n - 1] = 1;\nflat n: out[p] = t[p];",
        "don't each store to one element",
    ),
    "writer_may_not_run": (
        "flat n: t[p] = 1;\nif (steps > 1)\nflat n: t[p] = 2;\nflat n: out[p] = t[p];",
        "no one launch",
    ),
    "from_the_trip_before": (
        "flat n: t[p] = 1;\nfor (; step < steps; step++) {"
        "\nflat n: out[p] += t[p];\nflat n: t[p] = a[p];\n}",
        "no one launch",
    ),
    "seen_through_a_smaller_writer": (
        "grid 0: t[p] = a[p];\ngrid 0: b[p] = t[p];\ngrid 1: t[p] = 2;\ngrid 0: out[p] = t[p];",
        "is read again",
    ),
    "host_reads_it": (
        "flat n: t[p] = a[p];\nflat n: b[p] = t[p];"
        "\nfloat z; cudaMemcpy(&z, t, 4, cudaMemcpyDeviceToHost);\nif (z > 1)\nflat n: out[p] = 0;",
        "is read again",
    ),
    "window_moves": (
        "cudaMemset(t, 0, 4 * n);\nfor (; step < steps; step++) {"
        "\nflat w: t[(long)step + p] = a[p];\nflat n: out[p] += t[p];\n}",
        "change with `step`",
    ),
    "gathered": (
        "grid 1: t[p] = a[p];\ngrid 1: out[p] = t[w + 1 + (int)b[p]];",
        "which work-item",
    ),
}
PROGRAMS = Programs({name: case[0] for name, case in (LEGAL | ILLEGAL).items()})


@pytest.mark.parametrize("name", LEGAL)
def test_the_writer_moves_into_its_readers(name):
    program, steps = PROGRAMS.get(name), [Recompute(("t",))]
    result = program.after(*steps)
    assert (sites(result), allocations(result)) == LEGAL[name][1:]
    program.assert_agrees(steps, {"h": 4, "w": 5, "steps": 0}, {"h": 17, "w": 4, "steps": 2})


@pytest.mark.parametrize("name", ILLEGAL)
def test_a_near_miss_is_refused(name):
    with pytest.raises(Illegal, match=ILLEGAL[name][1]):
        PROGRAMS.get(name).after(Recompute(("t",)))


def test_the_callers_array_is_always_stored():
    with pytest.raises(Illegal, match="outlives"):
        PROGRAMS.get("reused").after(Recompute(("out",)))

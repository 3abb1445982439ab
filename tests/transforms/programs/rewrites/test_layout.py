import pytest
from rewritten import Programs, allocations, sites
from tilewright.schedule.steps.rewrites import SeparateMembers
from tilewright.transforms.errors import Illegal

TURN = "const int from[3] = {1, 2, 0}; for (int q = 0; q < 3; q++)"
# Each has its text, the arrays to separate, and the launches and allocations that result.
LEGAL = {
    "structures": (
        f"""
        for (; step < steps; step++) {{
        flat n: {TURN} work[3 * p + q] = a[3 * p + from[q]] * 0.5f + q;
        grid 0: {TURN} a[3 * p + q] = x < q ? work[3 * p + from[q]] : work[3 * (p - q) + q];
        }}""",
        ["a", "work"],
        ["separate_a", "k1", "k2", "join_a"],
        ["work_m0", "work_m1", "work_m2", "a_m0", "a_m1", "a_m2"],
    ),
    "planes_that_swap": (
        f"""
        float* kept = t;
        cudaMemcpy(t, b, 12 * n, cudaMemcpyDeviceToDevice);
        for (; step < steps; step++) {{
        grid 1: {TURN} t[q * n + p] = a[from[q] * n + p - w] - a[q * n + p + 1];
        kept = a; a = t; t = kept;
        }}
        flat 3 * n: out[p] = a[p];
        """,
        ["a"],
        ["separate_a", "copy_to_t", "k1", "k2", "join_a"],
        ["a_m0", "a_m1", "a_m2", "t_m0", "t_m1", "t_m2"],
    ),
    "seen_by_the_host": (
        """
        float first[1] = {7}, last;
        cudaMemcpy(t + 1, first, 4, cudaMemcpyHostToDevice);
        flat n: t[3 * p] = a[p]; t[3 * p + 2] = work[3 * p + 1];
        flat 1: out[0] = t[1] + t[2];
        cudaMemcpy(&last, t + 3, 4, cudaMemcpyDeviceToHost);
        cudaMemcpy(out + 1, &last, 4, cudaMemcpyHostToDevice);
        """,
        ["t", "work"],
        ["separate_t", "separate_work", "k1", "k2", "join_t"],
        ["work_m1", "first", "t", "t_m0", "t_m1", "t_m2"],
    ),
}
ILLEGAL = {
    "data_pick_the_member": ("flat n: b[p] = a[3 * p] + a[3 * p + (int)b[p]];", "members"),
    "data_pick_the_cell": (
        "flat n: b[p] = a[3 * p] + a[3 * ((int)b[p] & 1023)];",
        "beyond the shape",
    ),
    "another_stride": ("flat n: a[3 * p] = 1;\nflat n: b[p] = a[2 * p];", "members"),
    "across_two_planes": ("flat n: b[p] = a[p + 1] + a[2 * n + p];", "members"),
    "host_between": (
        "for (; step < steps; step++) {\nflat n: a[3 * p] += a[3 * p + 1];"
        "\nfloat z; cudaMemcpy(&z, a, 4, cudaMemcpyDeviceToHost); if (z > 3) break;\n}",
        r"the host uses `a` between launches \(line",
    ),
}
PROGRAMS = Programs({name: case[0] for name, case in (LEGAL | ILLEGAL).items()}, members=3)


@pytest.mark.parametrize("name", LEGAL)
def test_each_member_gets_an_array(name):
    program, steps = PROGRAMS.get(name), [SeparateMembers(it) for it in LEGAL[name][1]]
    result = program.after(*steps)
    assert (sites(result), allocations(result)) == LEGAL[name][2:]
    program.assert_agrees(steps, {"h": 3, "w": 2, "steps": 2}, {"h": 5, "w": 7, "steps": 0})


@pytest.mark.parametrize("name", ILLEGAL)
def test_a_near_miss_is_refused(name):
    with pytest.raises(Illegal, match=ILLEGAL[name][1]):
        PROGRAMS.get(name).after(SeparateMembers("a"))

import pytest
from small_kernels import Small, trips

SUM = "s += a[i + k];"


@pytest.mark.parametrize(
    "loop",
    [
        f"for (int k = 0; k < 9 && i < N; k++) {SUM}",
        f"for (int k = 0; k < 9; k++) if (i < N) {SUM}",
        f"for (int k = 0; k < (i < N ? 9 : 0); k++) {SUM}",
        f"if (i < N) for (int k = 0; k < 9; k++) {SUM}",
    ],
)
def test_an_edge_test_on_a_loop_becomes_the_grids_bound(loop):
    small = Small(f"int s = 0; {loop} if (i < N) out[i] = s;", guarded=False)
    assert trips(small.after()) == [("i", 37), ("k", 9)]


def test_other_tests_stay_in_the_loop():
    loop = f"for (int k = 0; k < 9 && i > 2 && s < 200; k++) if (pick[k] && i < 30) {SUM}"
    unreached = f"for (int k = 0; k < pick[i] * i; k++) if (N / i > 2) {SUM}"
    Small(f"int s = 0; {loop} {unreached} out[i] = s;").assert_agrees(target="cuda:sm_90")

import pytest
from small_kernels import Small, in_threads
from tilewright.schedule.steps.gpu import ShareLoops
from tilewright.transforms.gpu.warp_sums import shared_loops

ROWS = """
    int top = 0, total = 0;
    for (int j = 0; j < 50; j++) top = max(top, a[50 * i + j]);
    for (int k = 0; k < 50; k++) {
        out[50 * i + k] = top - a[50 * i + k];
        total += out[50 * i + k];
    }
    for (int m = 0; m < 50; m++) out[50 * i + 49 - m] += total;
    more[i] += total;
"""
RAGGED = "if (pick[i] > 1) for (int j = 0; j < 9 * pick[i + 1]; j++) out[i] += a[i + j];"


@pytest.mark.parametrize(
    ("body", "lanes", "run"), [(ROWS, 8, 4), (ROWS, 64, 1), (RAGGED, 32, 1), (RAGGED, 8, 2)]
)
def test_threads_share_the_loops_of_a_work_item(body, lanes, run):
    Small(body).assert_agrees(*in_threads(4), ShareLoops("lane", lanes, run), target="cuda:sm_90")


@pytest.mark.parametrize(
    ("body", "type", "shared"),
    [
        (ROWS, "int", {"j", "k", "m"}),
        (
            "int s = 0; for (int j = 0; j < 40; j++) { s += a[j]; out[40 * i + j] = s; }",
            "int",
            set(),
        ),
        ("for (int j = 0; j < 40; j++) out[41 * i + j + 1] = out[41 * i + j];", "int", set()),
        ("int s = 0; for (int j = 0; j < 40; j++) s = a[i + j]; out[i] = s;", "int", set()),
        ("float s = 0; for (int j = 0; j < 40; j++) s += a[i + j]; out[i] = s;", "float", set()),
    ],
)
def test_a_loop_whose_order_matters_is_not_shared(body, type, shared):
    assert shared_loops(Small(body, type=type).after(), relaxed=False) == shared

import pytest
from small_kernels import Small, in_threads
from tilewright.schedule.steps.gpu import ShareLoops
from tilewright.transforms.gpu.warp_sums import shared_loops
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import Symbols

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
# With only eight different keys there are many ties, and `never` is chosen by no trip.
OPERATORS = """
    int least = 9, first = -1, most = 0, last = -1, odd = -5, never = 7, bits = 1;
    unsigned product = 3; bool any = false;
    for (int j = 0; j < 150; j++) {
        int key = pick[7 * i + j];
        if (key < least) { least = key; first = j; }
        bool wins = key >= most;
        last = wins ? 3 * j : last; most = wins ? key : most;
        if (key & 1) odd = j;
        if (key > 8) never = j;
        bits ^= a[i + j]; product *= 2 * key + 1; any = any || key + j == 156;
    }
    out[i] = first + 256 * last + 65536 * odd;
    more[i] = product + bits + 1000 * (any + 2 * never + least + most);
"""


@pytest.mark.parametrize(
    ("body", "lanes", "run"),
    [(ROWS, 8, 4), (ROWS, 64, 1), (RAGGED, 32, 1), (RAGGED, 8, 2), (OPERATORS, 64, 2)],
)
def test_threads_share_the_loops_of_a_work_item(body, lanes, run):
    Small(body).assert_agrees(*in_threads(4), ShareLoops("lane", lanes, run), target="cuda:sm_90")


@pytest.mark.parametrize(
    ("body", "type", "shared"),
    [
        (ROWS, "int", {"j", "k", "m"}),
        (OPERATORS, "int", {"j"}),
        ("int s = 0; for (int j = 0; j < 40; j++) s = a[i + j] - s; out[i] = s;", "int", set()),
        (
            "int s = 0; for (int j = 0; j < 40; j++) { s += a[j]; out[40 * i + j] = s; }",
            "int",
            set(),
        ),
        ("for (int j = 0; j < 40; j++) out[41 * i + j + 1] = out[41 * i + j];", "int", set()),
        ("float s = 0; for (int j = 0; j < 40; j++) s += a[i + j]; out[i] = s;", "float", set()),
    ],
)
def test_a_loop_whose_order_matters_is_not_shared(body, type, shared):
    assert shared_loops(Small(body, type=type).after(), relaxed=False).keys() == shared


@pytest.mark.parametrize(("reach", "shared"), [("N", {"j"}), ("N + 1", set())])
def test_rows_whose_open_length_is_a_multiple_of_four_are_told_apart(reach, shared):
    nest = f"for (int j = 0; j < 3; j++) for (int k = 0; k < {reach}; k++)"
    small = Small(f"{nest} out[(4 * i + j) * N + k] += a[k];", n=8)
    kernel = specialise(small.problem, Symbols(("N",), (("N", 4),)))
    assert shared_loops(kernel, relaxed=False).keys() == shared

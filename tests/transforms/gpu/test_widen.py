import re

import pytest
from small_kernels import Small, all_of_kind
from tilewright.ir import Copy
from tilewright.schedule.steps.common import Bind, Jam, Split
from tilewright.schedule.steps.gpu import Shift, Widen, WriteOutRuns

FOUR_EACH = (
    *(Split("i", 32, "block"), Split("i", 4, "thread")),
    *(Bind(("block",), "blocks"), Bind(("thread",), "threads"), Jam("i")),
)


def wide_accesses(small, *steps):
    copies = all_of_kind(Copy, small.after(*steps).body)
    return sorted(
        re.sub(r"_held\d*", "*", f"{copy.source.array}>{copy.target.array}") for copy in copies
    )


@pytest.mark.parametrize(
    ("body", "n", "expected"),
    [
        ("out[i] = a[i] + 1;", 64, ["a>a*", "out*>out"]),
        ("out[i] = a[i] + 1;", 37, ["a>a*", "out*>out"]),
        ("out[i] += a[3 * i];", 64, ["a>a*", "out*>out", "out>out*"]),
        # Past the edge, another thread might be writing what a wide load would take.
        ("out[i] += 1;", 37, ["out*>out"]),
        # The index of the load is data, so it may be that of a store before it.
        (
            "out[i] = a[i]; more[i] = out[i + (pick[i] > 8)];",
            64,
            ["a>a*", "more*>more", "out*>out", "pick>pick*"],
        ),
    ],
)
def test_neighbours_become_one_access_where_that_is_safe(body, n, expected):
    small = Small(body, n)
    assert wide_accesses(small, *FOUR_EACH, Widen()) == expected
    small.assert_agrees(*FOUR_EACH, Widen(), target="cuda:sm_90")


def test_a_shift_aligns_the_stores_of_a_stencil():
    small = Small("if (i > 0) out[i] = a[i - 1] + a[i] + a[i + 1];", 63)
    lengths = [c.count for c in all_of_kind(Copy, small.after(*FOUR_EACH, Widen()).body)]
    steps = Shift("i", 1), *FOUR_EACH, Widen()
    (store,) = (c for c in all_of_kind(Copy, small.after(*steps).body) if c.target.array == "out")
    assert store.count == 4
    assert 2 in lengths
    small.assert_agrees(*steps, target="cuda:sm_90")


def test_a_window_slides_through_registers():
    small = Small(
        "int s = 0; for (int k = 0; k < 19; k++) s += a[i + k] * (k + 1); out[i] = s;", 64
    )
    steps = *FOUR_EACH, WriteOutRuns("k", 8), Widen()
    assert (
        wide_accesses(small, *steps).count("a>a*") == 3 + 2
    )  # for 11 elements, and for the last 6
    small.assert_agrees(*steps, target="cuda:sm_90")

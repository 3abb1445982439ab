from small_kernels import Small, all_of_kind, in_blocks, trips
from tilewright.ir import If


def test_guards_become_the_bounds_of_their_loops():
    small = Small("if (i >= 2) for (int k = 0; k < 9; k++) if (k > 3) out[i] += a[i + k];")
    assert trips(small.after()) == [("i", 35), ("k", 5)]
    assert not all_of_kind(If, small.after().body)
    small.assert_agrees(*in_blocks(8))


def test_a_loop_that_also_works_outside_its_guard_keeps_its_trips():
    small = Small("for (int k = 0; k < 9; k++) { more[i] += k; if (k > 3) out[i] += a[k]; }")
    assert trips(small.after()) == [("i", 37), ("k", 9)]

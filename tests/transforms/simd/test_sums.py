import pytest
from small_kernels import Small, in_blocks, trips
from tilewright.schedule.steps.common import SplitSum
from tilewright.transforms.errors import Illegal
from tilewright.transforms.simplify.propagation import simplify


def summing(statement, type="int"):
    return Small(f"{type} s = 3; for (int k = 0; k < 10; k++) {statement} out[i] = s;", type=type)


def test_lanes_take_turns_at_the_terms_of_a_ragged_sum():
    small = summing("s += a[10 * i + k];")
    assert trips(simplify(small.after(SplitSum("k", 4)))) == [("i", 37), ("k", 2)]  # and a tail
    small.assert_agrees(*in_blocks(8), SplitSum("k", 4))


@pytest.mark.parametrize(
    ("small", "reason"),
    [(summing("s = a[k] - s;"), "their order"), (summing("s += a[k];", "float"), "math: strict")],
)
def test_refusals(small, reason):
    with pytest.raises(Illegal, match=reason):
        small.after(SplitSum("k", 4))


def test_a_value_that_a_later_copy_of_the_loop_reads_ties_the_order():
    body = """int s = 0, last = 0;
              for (int h = 1; h < 3; h *= 2)
                  for (int k = 0; k < 10; k++) { if (h == 1) last = a[k]; s += last * a[i + k]; }
              out[i] = s;"""
    with pytest.raises(Illegal, match="their order"):
        Small(body).after(SplitSum("k", 4))

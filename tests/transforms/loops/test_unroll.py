import pytest
from small_kernels import Small, all_of_kind, in_blocks, trips
from tilewright.ir import For
from tilewright.schedule.steps.common import Unroll, WriteOut
from tilewright.transforms.errors import Illegal

HORNER = Small("for (int k = 0; k < 5; k++) out[i] = 2 * out[i] + a[i + k];")


def test_a_hint_marks_only_its_loop():
    assert [loop.unroll for loop in all_of_kind(For, HORNER.after(Unroll("k", 4)).body)] == [1, 4]


def test_trips_are_written_out_in_order():
    assert trips(HORNER.after(WriteOut("k"))) == [("i", 37)]
    HORNER.assert_agrees(WriteOut("k"), *in_blocks(8))


@pytest.mark.parametrize("test", ["k < 500", "k < 5 && a[k] > i"])
def test_a_long_or_uncertain_loop_is_not_written_out(test):
    with pytest.raises(Illegal, match="can't be unrolled fully"):
        Small(f"for (int k = 0; {test}; k++) out[i] += a[k];").after(WriteOut("k"))

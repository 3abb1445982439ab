import pytest
from small_kernels import Small, all_of_kind, in_blocks, trips
from tilewright.ir import Perform
from tilewright.schedule.steps.common import Vectorise
from tilewright.transforms.errors import Illegal

STEPS = *in_blocks(4), Vectorise("i", 4)


def test_neighbours_are_stored_as_one_vector_and_others_scattered():
    kernel = Small("out[i] = 1; more[8 * i + pick[i]] = 2;").after(*STEPS)
    assert trips(kernel) == [("block", 10)]
    assert [s.call.function for s in all_of_kind(Perform, kernel.body)] == ["store", "scatter"]


def test_a_lane_that_is_masked_off_neither_loads_nor_divides():
    body = """int p = pick[i], far = p ? i : -99999999;
              if (p) out[far] = a[far] / p;
              more[i] = p > 9 && 7 / (pick[0] / 10) > 1;
              if (p & 1) more[i] += atomicAdd(&out[i], 5);"""
    Small(body).assert_agrees(*STEPS)


def test_more_work_items_than_lanes_are_refused():
    with pytest.raises(Illegal, match="barrier-free work-items"):
        Small("out[i] = 1;").after(Vectorise("i", 4))

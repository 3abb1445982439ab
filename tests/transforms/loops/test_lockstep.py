import pytest
from small_kernels import Small, all_of_kind, in_blocks
from tilewright.ir import For
from tilewright.schedule.steps.common import Lockstep, SplitAtBarriers
from tilewright.transforms.errors import Illegal

STEPS = (*in_blocks(8), Lockstep("k"), SplitAtBarriers())


def down_columns(count):
    return Small(
        f"int s = 1; for (int k = 0; k < {count}; k++) s = s / 2 + a[N * k + i]; out[i] = s;"
    )


def test_the_loop_moves_outside_the_work_items():
    small = down_columns(9)
    (rows,) = (x for x in all_of_kind(For, small.after(*STEPS).body) if x.counter.name == "k")
    assert [loop.counter.name for loop in all_of_kind(For, rows.body)] == ["i"]
    small.assert_agrees(*STEPS)


def test_work_items_may_differ_in_their_trips():
    down_columns("pick[i]").assert_agrees(*STEPS)


def test_a_loop_over_work_items_is_refused():
    with pytest.raises(Illegal, match="not a serial one"):
        down_columns(9).after(Lockstep("i"))

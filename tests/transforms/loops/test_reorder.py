import pytest
from small_kernels import Small, in_blocks, trips
from tilewright.schedule.steps.common import Bind, Peel, Reorder
from tilewright.transforms.errors import Illegal

SWAP = Reorder(("j", "k"))


def nest(statement, type="int", **options):
    loops = "for (int k = 0; k < 6; k++) for (int j = 0; j < 5; j++)"
    return Small(f"{type} s = 0, t = 0; {loops} {statement} out[i] = s + t;", type=type, **options)


@pytest.mark.parametrize("options", [{}, {"type": "float", "relaxed": True}])
def test_the_loops_of_a_sum_trade_places(options):
    small = nest("s += a[i + 7 * k + j];", **options)
    assert trips(small.after(SWAP)) == [("i", 37), ("j", 5), ("k", 6)]
    small.assert_agrees(SWAP, *in_blocks(8))


@pytest.mark.parametrize(
    ("small", "step", "reason"),
    [
        (nest("s = s / 2 + a[k + j];"), SWAP, "depend on their order"),
        (nest("{ s += a[k]; if (a[j + k] > 9) t = j; }"), SWAP, "depend on their order"),
        (nest("s += a[k + j];", "float"), SWAP, "math: strict"),
        (nest("s += a[k + j];"), Reorder(("k", "i")), "not directly nested"),
        (nest("s += a[k + j];"), Bind(("k",), "blocks"), "can't be bound"),
    ],
)
def test_refusals(small, step, reason):
    with pytest.raises(Illegal, match=reason):
        small.after(step)


def test_a_temporary_of_a_peeled_copy_does_not_tie_the_order():
    small = nest("{ int v = a[i + 7 * k + j]; s += v * v; }")
    small.assert_agrees(*in_blocks(8), Peel("block", ("block",)), SWAP)

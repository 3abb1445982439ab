from small_kernels import Small, all_of_kind, in_blocks
from tilewright.ir import Call, If
from tilewright.ir.walk import expressions
from tilewright.schedule.steps.common import Peel

PEEL = Peel("block", ("block",))


def test_the_interior_has_no_guard_and_no_clamp():
    small = Small("out[i] = a[max(i - 1, 0)] + a[min(i + 1, N - 1)];")
    interior = all_of_kind(If, small.after(*in_blocks(8), PEEL).body)[0].then
    assert not all_of_kind(If, interior)
    assert not any(isinstance(expr, Call) for expr in expressions(interior))
    small.assert_agrees(*in_blocks(8), PEEL)


def test_a_kernel_without_edges_is_not_copied():
    small = Small("if (a[i] > 9) out[i] = 1;", n=32)
    assert small.after(*in_blocks(8), PEEL) == small.after(*in_blocks(8))

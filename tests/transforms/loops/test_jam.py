import pytest
from small_kernels import Small, all_of_kind, in_blocks, trips
from tilewright.ir import Load, Store
from tilewright.ir.walk import expressions
from tilewright.schedule.steps.common import Jam, ShareLoads
from tilewright.transforms.errors import Illegal

SUM = Small("int s = 0; for (int k = 0; k < 9; k++) s += a[i + k] * pick[k]; out[i] = s;", n=36)


def test_copies_share_one_loop_and_its_common_load():
    steps = *in_blocks(4), Jam("i"), ShareLoads()
    kernel = SUM.after(*steps)
    assert trips(kernel) == [("block", 9), ("k", 9)]
    assert len(all_of_kind(Store, kernel.body)) == 4
    assert [e.array for e in expressions(kernel.body) if isinstance(e, Load)].count("pick") == 1
    SUM.assert_agrees(*steps)


def test_copies_may_disagree_about_loops_and_keep_their_own_arrays():
    body = """int own[2] = {1, 2}, v = a[i];
              for (int k = 0; k < pick[i] % 8; k++) { own[k & 1] += a[k]; if (own[0] > 99) break; }
              while (v > 9) v /= 2;
              out[i] = own[0] - own[1] + v;"""
    Small(body).assert_agrees(*in_blocks(4), Jam("i"))


@pytest.mark.parametrize("loop", ["i", "k"])
def test_only_a_short_loop_over_work_items_is_jammed(loop):
    with pytest.raises(Illegal, match="not a short one"):
        SUM.after(Jam(loop))

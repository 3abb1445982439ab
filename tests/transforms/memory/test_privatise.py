import pytest
from small_kernels import Small, all_of_kind, in_blocks, in_threads
from tilewright.ir import Atomic
from tilewright.schedule.steps.common import Cooperate, Privatise, SplitAtBarriers
from tilewright.transforms.errors import Illegal


def test_blocks_count_in_their_own_copies_and_hand_them_in():
    small, step = Small("atomicAdd(&out[pick[i]], a[i]);"), Privatise("out")
    atomics = all_of_kind(Atomic, small.after(*in_blocks(8), step).body)
    assert [atomic.array for atomic in atomics] == ["out_own", "out", "out"]
    small.assert_agrees(*in_blocks(8), step, SplitAtBarriers())
    small.assert_agrees(*in_threads(8), step, Cooperate(), target="cuda:sm_90")


def test_an_index_that_is_known_to_fit_is_not_tested():
    kernel = Small("atomicAdd(&out[pick[i] & 7], a[i]);").after(*in_blocks(8), Privatise("out"))
    assert [atomic.array for atomic in all_of_kind(Atomic, kernel.body)] == ["out_own", "out"]


@pytest.mark.parametrize(
    "body",
    ["more[i] = atomicAdd(out, 1);", "atomicMax(out, i);", "atomicAdd(out, out[1]);"],
)
def test_only_an_array_that_is_just_added_to_is_privatised(body):
    with pytest.raises(Illegal, match="does more"):
        Small(body).after(*in_blocks(8), Privatise("out"))

import pytest
from small_kernels import Small, all_of_kind, in_threads
from tilewright.ir import Barrier, Collective
from tilewright.schedule.steps.common import Cooperate, Peel, Speculate, Split, Stage
from tilewright.transforms.errors import Illegal

SUM = Small("int s = 0; for (int k = 0; k < 20; k++) s += a[20 * i + k]; out[i] = s;")
PER_CHUNK = Split("k", 8, "chunk", True), Stage("a", ("i",), "chunk", "shared")


@pytest.mark.parametrize(
    ("staging", "barriers"), [((Stage("a", ("i",), "", "shared"),), 1), (PER_CHUNK, 2)]
)
def test_threads_copy_together_with_the_barriers_that_they_need(staging, barriers):
    steps = *in_threads(16), *staging, Speculate(), Cooperate()
    body = SUM.after(*steps).body
    assert not all_of_kind(Collective, body)
    assert len(all_of_kind(Barrier, body)) == barriers
    SUM.assert_agrees(*steps, target="cuda:sm_90")


def test_a_copy_that_threads_past_the_edge_would_miss_is_refused():
    with pytest.raises(Illegal, match="may disagree"):
        SUM.after(*in_threads(16), *PER_CHUNK, Cooperate())


def test_zeros_past_the_edge_do_not_land_on_the_one_element_that_is_left():
    small, staging = Small("out[i] += a[i];", n=17), Stage("out", ("i",), "", "shared")
    steps = *in_threads(16), staging, Speculate(), Peel("i", ("block",)), Cooperate()
    small.assert_agrees(*steps, target="cuda:sm_90")

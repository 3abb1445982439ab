import pytest
from small_kernels import Small, all_of_kind, in_threads
from tilewright.ir import Barrier, Collective, Copy, For
from tilewright.schedule.steps.common import Cooperate, Speculate, Split
from tilewright.schedule.steps.gpu import Pipeline, StageRows, WholeTrips

SUM = Small("int s = 0; for (int k = 0; k < 44; k++) s += a[44 * i + k] * k; out[i] = s;")


@pytest.mark.parametrize(
    ("fastest", "buffers", "asynchronous"), [("k", 3, True), ("i", 2, True), ("i", 2, False)]
)
def test_buffers_take_turns_with_one_barrier_a_chunk(fastest, buffers, asynchronous):
    staging = StageRows("a", ("i",), "chunk", "shared", (fastest,), 4, 4)
    steps = *in_threads(16), Split("k", 8, "chunk", True), staging, Speculate(), WholeTrips("k")
    steps = *steps, Pipeline("chunk", buffers, asynchronous), Cooperate()
    body = SUM.after(*steps).body
    (loop,) = (loop for loop in all_of_kind(For, body) if loop.counter.name == "chunk")
    assert len(all_of_kind(Barrier, loop.body)) == 1
    assert not all_of_kind(Collective, body)
    assert {copy.asynchronous for copy in all_of_kind(Copy, loop.body)} == {asynchronous}
    SUM.assert_agrees(*steps, target="cuda:sm_90")

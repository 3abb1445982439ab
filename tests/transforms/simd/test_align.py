import pytest
from small_kernels import Small, all_of_kind, in_blocks, trips
from tilewright.ir import Perform
from tilewright.schedule.steps.common import Align, Peel, StreamStores, Vectorise
from tilewright.transforms.errors import Illegal

IN_VECTORS = (Align("i", "out", 4), *in_blocks(4), Peel("block", ("block",)), Vectorise("i", 4))


def test_the_axis_has_room_for_every_phase():
    kernel = Small("out[i] = a[i];").after(Align("i", "out", 4))
    assert trips(kernel) == [("i_phase", 4), ("i", 37 + 3)]


@pytest.mark.parametrize("offset", range(4))
def test_each_work_item_runs_once_wherever_the_array_starts(offset):
    Small(f"out[i + {offset}] += a[i];").assert_agrees(*IN_VECTORS)


@pytest.mark.parametrize("offset", [0, 3])
def test_only_the_named_array_is_streamed(offset):
    small, steps = Small(f"out[i + {offset}] = more[i] = a[i];"), (*IN_VECTORS, StreamStores("out"))
    *stores, last = (stmt.call for stmt in all_of_kind(Perform, small.after(*steps).body))
    streamed = {call.arguments[0].array for call in stores if call.function == "store_streaming"}
    assert (streamed, last.function) == ({"out"}, "finish_streaming")
    small.assert_agrees(*steps)


@pytest.mark.parametrize(
    ("step", "reason"),
    [(Align("i", "more", 4), "no axis"), (StreamStores("out"), "only written")],
)
def test_refusals(step, reason):
    with pytest.raises(Illegal, match=reason):
        Small("out[i] += a[i];").after(step)

import pytest
from small_kernels import Small, in_blocks
from tilewright.ir import Call
from tilewright.ir.walk import expressions
from tilewright.schedule.steps.common import SplitAtBarriers, Stage, VectoriseCopies

ROWS = Small("for (int k = 0; k < 7; k++) out[i] = out[i] / 2 + a[N * k + i];")
COLUMNS = Small("for (int k = 0; k < 7; k++) out[i] = out[i] / 2 + a[7 * i + k];")
WRITTEN = Small("for (int k = 0; k < 7; k++) out[N * k + i] = a[i] + k;")


@pytest.mark.parametrize(
    ("small", "array", "streaming", "routines"),
    [
        (ROWS, "a", False, {"load", "store"}),
        (COLUMNS, "a", False, {"transpose_structs"}),
        (WRITTEN, "out", False, {"load", "store"}),
        (WRITTEN, "out", True, {"stream", "finish_streaming"}),
    ],
)
def test_a_ragged_tile_moves_as_vectors(small, array, streaming, routines):
    stage = Stage(array, ("i",), "", "shared", fastest=("i",))
    steps = (*in_blocks(10), stage, SplitAtBarriers(), VectoriseCopies(4, streaming))
    called = {e.function for e in expressions(small.after(*steps).body) if isinstance(e, Call)}
    assert called - {"min", "first_lanes", "any"} == routines
    small.assert_agrees(*steps)

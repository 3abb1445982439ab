import pytest
from small_kernels import Small, all_of_kind, in_blocks, in_threads
from tilewright.analysis.effects import touched_arrays
from tilewright.analysis.survey import Survey
from tilewright.ir import Collective, For, If
from tilewright.schedule.steps.common import Split, SplitAtBarriers, Stage
from tilewright.transforms.errors import Illegal

STAGE_OUT = Stage("out", ("i",), "", "shared")


def sizes(kernel):
    return [buffer.size for buffer in kernel.buffers]


def test_a_window_is_read_from_a_tile_with_its_halo():
    small = Small("for (int k = -2; k <= 2; k++) if (i + k >= 0) out[i] += a[i + k];")
    steps = *in_blocks(8), Stage("a", ("i",), "", "shared")
    kernel = small.after(*steps)
    assert sizes(kernel) == [12]
    assert "a" not in touched_arrays(all_of_kind(For, kernel.body)[-1].body)
    small.assert_agrees(*steps, SplitAtBarriers())


def test_a_chunk_is_staged_anew_for_each_trip():
    small = Small("for (int k = 0; k < 10; k++) out[i] += a[10 * i + k];")
    steps = *in_blocks(8), Split("k", 4, "chunk", True), Stage("a", ("i",), "chunk", "shared")
    assert sizes(small.after(*steps)) == [8 * 4]
    small.assert_agrees(*steps, SplitAtBarriers())


@pytest.mark.parametrize("update", ["=", "+="])
def test_a_written_section_is_copied_back_up_to_the_edge(update):
    small = Small(f"for (int k = 0; k < 5; k++) out[6 * i + k] {update} a[k] + i;")
    assert sizes(small.after(*in_blocks(8), STAGE_OUT)) == [8 * 5]
    small.assert_agrees(*in_blocks(8), STAGE_OUT, SplitAtBarriers())
    small.assert_agrees(*in_threads(8), Stage("out", ("i",), "", "private"), target="cuda:sm_90")


@pytest.mark.parametrize(
    "body",
    [
        "if (a[i] > 9) out[i] = 1;",
        "if (i % 3 == 0) out[i] = 1; else out[i] = 2;",
        "if (i < 9) out[i] = 1; more[i] = out[i];",
        "for (int k = 0; k < 6; k++) for (int j = 0; j < 5; j++) out[36 * i + 3 * k + 5 * j]++;",
    ],
    ids=["by data", "on both sides", "read outside the test", "one element twice"],
)
def test_a_section_that_a_copy_would_get_wrong_is_neither_offered_nor_staged(body):
    small = Small(body)
    candidates = Survey(small.problem, small.after()).candidates
    assert [c.sections for c in candidates if c.array == "out"] == [()]
    with pytest.raises(Illegal, match="whole part"):
        small.after(*in_blocks(8), STAGE_OUT)


def test_a_copy_stays_inside_its_array_in_blocks_that_fail_the_test_around_it():
    body = "if (i < 20) for (int k = 0; k < 64; k++) out[i] += a[64 * i + k]; more[i] = 1;"
    chunks = Split("k", 8, "chunk", True), Stage("a", ("i",), "chunk", "shared")
    small, steps = Small(body, n=2000), (*in_blocks(16), *chunks, SplitAtBarriers())
    (copy,) = all_of_kind(Collective, small.after(*steps).body)
    assert all_of_kind(If, copy.body)  # a stray read need not crash, so look for the test
    small.assert_agrees(*steps)

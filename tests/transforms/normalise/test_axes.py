from small_kernels import Small, in_blocks, trips
from tilewright.schedule.steps.common import Bind


def counts(small):
    return [count for _, count in trips(small.after())]


def test_a_flattened_index_becomes_two_axes():
    small = Small("out[i % 12 * 50 + i / 12] = a[i];", n=60)
    assert counts(small) == [5, 12]
    small.assert_agrees(Bind((trips(small.after())[0][0],), "blocks"))


def test_a_division_of_floats_is_no_axis():
    assert counts(Small("out[i] = i / (float)N + i / 8.5f;", type="float")) == [37]


def test_a_grid_stride_loop_joins_the_grid():
    small = Small("for (int k = i; k < 200; k += 48) out[k] = a[k];", guarded=False)
    assert trips(small.after()) == [("i", 200)]
    small.assert_agrees(*in_blocks(8))


def test_a_loop_whose_trips_feed_each_other_stays():
    body = "for (int k = 0; k < 6; k++) out[i + 48 * k + 48] = out[i + 48 * k] + 1;"
    assert counts(Small(body, guarded=False)) == [48, 6]

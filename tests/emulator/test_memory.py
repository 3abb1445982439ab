import numpy as np
import pytest
from tilewright.emulator.memory import allocate, allocate_repeating, slack_around


@pytest.mark.parametrize("size", [0, 1, 3, 16, 1024, 1031])
def test_arrays_lie_as_numpy_may_put_them_and_end_near_the_gap(size):
    array = allocate((size,), np.float32)
    assert array.ctypes.data % 16 == 0
    assert array.ctypes.data % 64 != 0
    before, after = slack_around(array)
    assert before.size >= 4096
    assert 16 <= after.size < 48
    assert slack_around(allocate((size,), np.float32, flush=True))[1].size < 16


def test_a_repeating_array_may_be_larger_than_memory_allows():
    pattern = np.arange(1 << 20, dtype=np.int32)
    array = allocate_repeating((1 << 30,), pattern)
    assert array[-1] == array[(1 << 20) - 1]
    assert sorted(array[1 << 29 :][: 1 << 20]) == list(pattern)

from small_kernels import Small, all_of_kind, in_blocks
from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.ir import For, Store


def serial_loop(small):
    return all_of_kind(For, small.after().body)[-1]


def test_a_sum_in_memory_is_stored_once():
    small = Small("out[i] = 0; for (int k = 0; k < 9; k++) out[i] += a[i + k];")
    assert not written_arrays(serial_loop(small).body)
    assert len(all_of_kind(Store, small.after().body)) == 1
    assert "out" not in read_arrays(small.after().body)
    small.assert_agrees(*in_blocks(8))


def test_an_element_that_another_index_may_name_stays_in_memory():
    small = Small("for (int k = 0; k < 9; k++) out[8 * i] += out[8 * i + pick[k + i]];")
    assert written_arrays(serial_loop(small).body) == {"out"}
    small.assert_agrees(*in_blocks(8))


def test_a_loop_without_trips_touches_nothing():
    body = "int p = pick[i]; for (int k = 0; k < p; k++) out[p ? i : -99999999] += a[k];"
    Small(body).assert_agrees(*in_blocks(8))

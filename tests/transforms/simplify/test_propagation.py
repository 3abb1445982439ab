from small_kernels import Small, all_of_kind, in_blocks
from tilewright.ir import Assign, If, Store


def test_a_test_that_the_ranges_decide_goes_with_its_dead_side():
    small = Small("int c = 2 * i, unused = a[i]; if (c < 2 * N) out[c] = 1; else more[c] = 1;")
    body = small.after().body
    assert not all_of_kind(If | Assign, body)
    assert [store.array for store in all_of_kind(Store, body)] == ["out"]


def test_a_value_is_kept_for_a_loop_whose_break_has_folded_away():
    body = "int c = a[i]; for (int k = 0; k < 8; k++) { if (N < 0) break; out[i] += c; }"
    Small(body).assert_agrees(*in_blocks(8))


def test_what_was_known_of_a_variable_ends_with_its_assignment():
    body = "int p = pick[i], q = p; if (p < 3) { p += a[i]; out[i] = p < 3 ? -1 : q; }"
    Small(body).assert_agrees(*in_blocks(8))

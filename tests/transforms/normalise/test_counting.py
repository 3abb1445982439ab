import pytest
from small_kernels import Small, all_of_kind, in_blocks, trips
from tilewright.ir import While
from tilewright.schedule.steps.common import Vectorise


@pytest.mark.parametrize(
    ("head", "count"),
    [
        ("int k = 2; k <= 9; k++", 8),
        ("int k = 9; k > 0; k -= 2", 5),
        ("int k = 0; 6 != k; ++k", 6),
        ("unsigned k = 9; k > 0; k--", 9),
        ("int k = 0; k + 3 < 30; k += 4", 7),
    ],
)
def test_a_loop_is_counted_however_it_is_spelt(head, count):
    assert trips(Small(f"for ({head}) out[i] += a[k];").after())[1] == ("k", count)


def test_a_row_between_two_loaded_ends_is_counted():
    body = "int k; for (k = pick[i] - 3; k < pick[i + 1] - 3; k++) out[i] += a[k + 3]; more[i] = k;"
    assert not all_of_kind(While, Small(body).after().body)
    Small(body).assert_agrees(*in_blocks(4), Vectorise("i", 4))


def test_a_variable_has_its_last_value_after_the_loop():
    body = """int k, j = 9, m = 3;
              for (k = i % 5; k < pick[i]; k += 2) if (a[k] > 80) break;
              while (j > pick[i]) j--;
              for (; m < N - 40; m++) j++;
              out[i] = 1000 * k + 10 * j + m;"""
    Small(body).assert_agrees(*in_blocks(8))


def test_a_loop_that_ends_by_wrapping_is_not_counted():
    small = Small("for (unsigned k = pick[i]; k < 8; k--) out[i] += a[k];")
    assert all_of_kind(While, small.after().body)
    small.assert_agrees(*in_blocks(8))


def test_a_copy_keeps_the_value_that_its_source_has_since_lost():
    body = """int now = 0, rise = 0;
              for (int k = 0; k < N; k++) { int was = now; now = a[i + k]; rise += now - was; }
              out[i] = rise;"""
    Small(body).assert_agrees(*in_blocks(8))


@pytest.mark.parametrize("leave", ["", "if (a[i + n] > 90) break;"])
def test_the_count_is_not_read_from_a_variable_that_the_loop_changes(leave):
    body = f"int n = pick[i]; while (n > 0) {{ n--; {leave} out[i] += a[i + n]; }} more[i] = n;"
    Small(body).assert_agrees(*in_blocks(8))

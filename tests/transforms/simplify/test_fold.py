"""test_folding.py shows that folding keeps values."""

from functools import reduce

import pytest
from small_kernels import Small, all_of_kind, in_blocks
from tilewright.ir import Const, Store, Var


def test_a_quotient_and_its_remainder_make_the_whole_again():
    (store,) = all_of_kind(Store, Small("out[i / 3 * 3 + i % 3] = 1;").after().body)
    assert isinstance(store.index, Var)


def test_a_row_and_a_column_come_apart_under_a_divisor_that_is_a_multiple_of_the_row():
    body = """int at = 33 * (i / 4) + i % 4;
              out[i] = at / 66 * 1000 + at % 66 % 33;  more[i] = (4 * i + 1) % 32 % 4;"""
    *_, store = all_of_kind(Store, Small(body).after().body)
    assert store.value == Const(1, store.value.type)
    Small(body).assert_agrees(*in_blocks(8))


def test_negative_and_wrapping_values_follow_c():
    body = """out[i] = (i - 20) / 4 + (i - 20) % 8 * 100 + ((i - 20) >> 1) + ((i - 20) & 7);
              more[(unsigned char)(i + 240)] = (i - 5u) / 2 > 100u;"""
    Small(body).assert_agrees(*in_blocks(8))


@pytest.mark.parametrize("level", ["({} * 3 + 1) / 4", "({} < a[i] ? i : 3)", "min({} + 1, a[i])"])
def test_a_deep_expression_does_not_take_exponential_time(level):
    value = reduce(lambda inner, _: level.format(inner), range(30), "pick[i]")
    Small(f"out[i] = {value};").assert_agrees(*in_blocks(8))

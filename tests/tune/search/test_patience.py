import pytest
from tilewright.tune.search.patience import why_stop


def tries_until_stop(times, budget, is_wide=lambda _: True):
    tries = [(ms, is_wide(place)) for place, ms in enumerate(times)]
    return next((n for n in range(budget) if why_stop(tries[:n], budget)), budget)


@pytest.mark.parametrize(("budget", "tried"), [(20, 20), (64, 26), (128, 52), (500, 200)])
def test_a_search_that_gains_nothing_stops_later_the_larger_its_budget(budget, tried):
    assert tries_until_stop([9.0, *[1.0] * budget], budget) == tried


@pytest.mark.parametrize(("ms", "tried"), [(0.9, 34), (0.97, 26)])
def test_only_a_gain_beyond_the_noise_prolongs_it(ms, tried):
    assert tries_until_stop([*[1.0] * 20, ms, *[1.0] * 64], 64) == tried


def test_a_gain_for_any_size_counts_behind_a_faster_variant_that_fixes_one():
    times = [1.0, *[3.0] * 19, 2.0, *[3.0] * 64]
    assert tries_until_stop(times, 64, is_wide=lambda place: place > 0) == 34


def test_it_goes_on_while_every_variant_for_any_size_has_failed():
    assert tries_until_stop([9.0, *[None] * 64], 64, is_wide=lambda place: place > 0) == 64

import pytest
from tilewright.tune.search.rounds import Budget


@pytest.mark.parametrize("variants", [1, 13, 64, 2000, 100_000])
@pytest.mark.parametrize("learns", [True, False])
def test_the_rounds_spend_the_whole_budget(variants, learns):
    budget, tried = Budget(variants, learns=learns), 0
    for round_ in range(budget.rounds):
        tried += budget.batch(round_, tried, spent=tried, shards=1)
    assert tried == variants


def test_a_cluster_gets_many_more_shards_than_slots_but_no_tiny_or_huge_ones():
    assert Budget(100_000).shards(None) == Budget(64).shards(16) == 1
    assert Budget(20_000).shards(16) == 64
    assert Budget(200, learns=False).shards(16) == 25
    assert Budget(100_000, learns=False).shards(2) == 391
    assert Budget(1_000_000, seconds=800).shards(16) == 5


def test_a_budget_in_seconds_proposes_what_the_pace_so_far_allows():
    budget = Budget(1_000_000, seconds=80)
    assert budget.batch(0, tried=0, spent=0, shards=1) == 13
    assert 16 <= budget.batch(1, tried=4, spent=4, shards=1) <= 32
    assert budget.batch(1, tried=4, spent=21, shards=1) == 0
    assert budget.seconds_left(7, spent=21) == 59


@pytest.mark.parametrize(("seconds", "rounds"), [(3, 1), (12, 2), (600, 8)])
def test_few_seconds_are_not_cut_into_many_rounds(seconds, rounds):
    budget = Budget(1_000_000, seconds=seconds)
    assert budget.rounds == rounds
    assert budget.seconds_left(rounds - 1, spent=1) == seconds - 1


def test_a_single_round_has_enough_variants_to_fill_its_seconds():
    assert Budget(1_000_000, seconds=9).batch(0, tried=0, spent=0, shards=1) > 20

import itertools
import math
import statistics

import pytest
from tilewright.tune.search.rounds import round_totals
from tilewright.tune.search.space import space_of
from tilewright.tune.search.strategies import propose

CHOICES = [
    {"x": x, "y": y, "unroll": unroll, "axis": axis}
    for x, y, unroll, axis in itertools.product(
        [1, 2, 4, 8, 16, 32], [1, 2, 4, 8, 16, 32], [1, 2, 3, 4], ["rows", "columns", "both"]
    )
]


def true_ms(choice):
    if choice["x"] * choice["y"] > 256:
        return None
    off = abs(math.log2(choice["x"]) - 3) + abs(math.log2(choice["y"]) - 2)
    return 1 + 0.4 * off + 0.1 * abs(choice["unroll"] - 3) + (choice["axis"] != "columns")


def search(choices, predicted, budget, seed):
    space, results = space_of(choices, predicted), {}
    for total in round_totals(budget):
        batch = propose(space, results, total - len(results), seed)
        assert len(set(batch) - results.keys()) == len(batch)
        results |= {index: true_ms(choices[index]) for index in batch}
    return results


def best_of(results):
    return min(ms for ms in results.values() if ms)


@pytest.mark.parametrize("budget", [1, 2, 7, 64, 431, 5000])
def test_spends_the_budget_or_the_space(budget):
    results = search(CHOICES, range(len(CHOICES)), budget, seed=0)
    assert len(results) == min(budget, len(CHOICES))
    assert list(results)[:6] == list(range(min(budget, 6)))  # the planner's order


def test_finds_the_optimum_with_a_tenth_of_the_space():
    assert statistics.median(best_of(search(CHOICES, None, 43, seed)) for seed in range(7)) == 1


def test_recovers_from_a_cost_model_that_is_backwards():
    choices = sorted(CHOICES, key=lambda choice: -(true_ms(choice) or 2))
    assert best_of(search(choices, range(len(choices)), 64, seed=0)) == 1


def test_the_seed_decides():
    once, again, other = (list(search(CHOICES, None, 30, seed)) for seed in (1, 1, 2))
    assert once == again != other


def test_copes_with_like_candidates_ragged_choices_and_nothing_but_failures():
    assert propose(space_of([{}] * 9, [1] * 9), {0: 1.0}, 3, seed=0) == [1, 2, 3]
    ragged = [{"a": n} if n % 2 else {"a": "none", "b": n // 8} for n in range(40)]
    batch = propose(space_of(ragged, [1] * 40), dict.fromkeys(range(10)), 8, seed=0)
    assert len(set(batch) - set(range(10))) == 8


def test_a_vast_space_is_searched_through_a_shortlist(monkeypatch):
    monkeypatch.setattr("tilewright.tune.search.strategies._SHORTLIST", 60)
    assert statistics.median(best_of(search(CHOICES, None, 64, seed)) for seed in range(7)) == 1
    assert len(search(CHOICES, range(len(CHOICES)), 400, seed=0)) == 400


def test_a_choice_with_many_values_is_pooled():
    space = space_of([{"n": n, "name": f"t{n % 500}"} for n in range(5000)])
    results = {n: 1.0 + abs(n - 3000) for n in range(0, 5000, 250)}
    assert abs(propose(space, results, 1, seed=0)[0] - 3000) < 250


def test_recovers_where_powers_of_two_are_the_slowest():
    choices = [{"x": x, "y": y} for x in range(16, 272, 16) for y in range(1, 25)]
    times = [
        1
        + abs(c["x"] - 176) / 200
        + abs(c["y"] - 11) / 20
        + sum(v & (v - 1) == 0 for v in c.values())
        for c in choices
    ]
    space, results = space_of(choices), {}
    for total in round_totals(52):
        results |= {n: times[n] for n in propose(space, results, total - len(results), seed=0)}
    assert min(results.values()) == 1

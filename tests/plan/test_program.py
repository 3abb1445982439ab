"""The integer program, against trying every placement."""

import random
from itertools import islice, product

import pytest
from tilewright.plan.options import Home, Option
from tilewright.plan.program import SHAPES_PER_SOLVE, solutions, solve
from tilewright.recipes.plans import CACHE, L1, L2, Shape


def random_options(seed, count):
    rng = random.Random(seed)

    def homes():
        levels = rng.sample([L1, L2], rng.randint(0, 2))
        staged = (Home(x, rng.uniform(0, 6), rng.randint(1, 9), rng.random() < 0.5) for x in levels)
        return Home(CACHE, rng.uniform(2, 9)), *staged

    return [
        Option(
            Shape("x", lanes, chunk=rng.choice([0, 8]) if lanes > 1 else 0),
            rng.uniform(1, 3),
            {L1: rng.randint(0, 12), L2: rng.randint(0, 12)},
            {section: homes() for section in "abc"},
        )
        for lanes in range(1, count + 1)
    ]


def is_allowed(option, homes):
    used = {x: sum(home.bytes for home in homes if home.level == x) for x in option.capacities}
    fits = all(used[level] <= capacity for level, capacity in option.capacities.items())
    return fits and (not option.shape.chunk or any(home.per_chunk for home in homes))


def least_ms(options):
    return min(
        option.ms + sum(home.ms for home in homes)
        for option in options
        for homes in product(*option.homes.values())
        if is_allowed(option, homes)
    )


@pytest.mark.parametrize("count", [1, 5, 3 * SHAPES_PER_SOLVE])
def test_the_first_plan_is_the_optimum(count):
    for seed in range(8):
        options = random_options(seed, count)
        found = next(solutions(options))
        assert found.ms == pytest.approx(least_ms(options)), seed
        assert is_allowed(found.option, found.homes)
        assert (found.status, found.gap) == ("optimal", pytest.approx(0, abs=1e-6))


def test_later_plans_are_allowed_no_cheaper_and_all_different():
    found = list(islice(solutions(random_options(0, 20)), 12))
    staged = [s.staged for s in found]
    assert len({(s.option.shape, frozenset(x)) for s, x in zip(found, staged, strict=True)}) == 12
    assert [s.ms for s in found] == pytest.approx(sorted(s.ms for s in found))
    assert all(is_allowed(s.option, s.homes) for s in found)


@pytest.mark.parametrize(("capacity", "staged"), [(3, ""), (6, "a"), (8, "bc"), (14, "abc")])
def test_a_capacity_decides_what_is_staged(capacity, staged):
    sections = {"a": (5, 6), "b": (3, 4), "c": (3, 4)}  # the saving, and the bytes
    homes = {x: (Home(CACHE, 9), Home(L1, 9 - ms, size)) for x, (ms, size) in sections.items()}
    found = solve([Option(Shape("x", 1), 1, {L1: capacity}, homes)])
    assert "".join(sorted(found.staged)) == staged


def test_chunks_with_nothing_to_stage_give_no_plan():
    option = Option(Shape("x", 1, chunk=8), 1, {L1: 9}, {"a": (Home(CACHE, 1),)})
    assert not list(solutions([option]))

"""The integer program, against trying every placement and against the greedy planner."""

import random
from contextlib import suppress
from itertools import combinations_with_replacement, islice, product
from math import inf

import pytest
from tilewright.plan import ilp, ranking
from tilewright.plan.greedy import fill, greedy_solutions
from tilewright.plan.ilp import solve
from tilewright.plan.options import Allocation, Option
from tilewright.plan.ranking import SHAPES_PER_SOLVE, solutions
from tilewright.schedule.plans import CACHE, L1, L2
from tilewright.schedule.shapes import Shape, Tiling

REGIONS = 3


def shape_of(lanes, chunk=0, phased=0):
    return Shape.over(Tiling("x", lanes), phased=phased).with_loop("k", chunk=chunk)


def random_allocations(rng, regions):
    uses = sorted(rng.sample(range(regions), rng.randint(1, regions)))
    singles = [Allocation(CACHE, rng.uniform(2, 9), first=use, last=use) for use in uses]
    allocations = [
        Allocation(
            CACHE, sum(allocation.ms for allocation in singles), first=uses[0], last=uses[-1]
        )
    ]
    allocations += singles if len(uses) > 1 else []
    pool = rng.choice(["float", "float", "int"]) if regions > 1 else ""
    for first, last in combinations_with_replacement(uses, 2):
        for level in rng.sample([L1, L2], rng.randint(0, 2)):
            ms, size, needs = rng.uniform(0, 6), rng.randint(1, 9), (f"stop {first}",) * bool(first)
            allocations.append(
                Allocation(level, ms, size, rng.random() < 0.5, first, last, needs, pool)
            )
    return tuple(allocations)


def random_options(seed, count, regions=1, sections="abc"):
    rng = random.Random(seed)
    return [
        Option(
            shape_of(lanes, chunk=rng.choice([0, 8]) * (lanes > 1), phased=int(regions > 1)),
            rng.uniform(1, 3),
            {L1: rng.randint(0, 12), L2: rng.randint(0, 12)},
            {section: random_allocations(rng, regions) for section in sections},
            charges={f"stop {n}": rng.uniform(0, 3) for n in range(1, regions)},
        )
        for lanes in range(1, count + 1)
    ]


def covers(allocations, start=0):
    """Every way to give each use of a section from `start` on exactly one allocation."""
    first = min(
        (allocation.first for allocation in allocations if allocation.first >= start), default=None
    )
    if first is None:
        return [()]
    return [
        (h, *rest)
        for h in allocations
        if h.first == first
        for rest in covers(allocations, h.last + 1)
    ]


def cost(option, allocations):
    """Infinite if the allocations are not allowed. This shares no code with the planners."""
    for level, capacity in option.capacities.items():
        own = [allocation for allocation in allocations if allocation.level == level]
        peaks = (
            max(
                sum(h.bytes for h in own if h.pool == pool and h.first <= region <= h.last)
                for region in range(REGIONS)
            )
            for pool in {allocation.pool for allocation in own}
        )
        if sum(peaks) > capacity:
            return inf
    if option.shape.chunk and not any(allocation.per_chunk for allocation in allocations):
        return inf
    needs = {need for allocation in allocations for need in allocation.needs}
    return (
        option.ms
        + sum(allocation.ms for allocation in allocations)
        + sum(option.charges[n] for n in needs)
    )


def least_ms(options):
    return min(
        cost(option, sum(choice, ()))
        for option in options
        for choice in product(*map(covers, option.allocations.values()))
    )


def assert_sound(found):
    assert found.ms == pytest.approx(cost(found.option, found.allocations))
    for section, allocations in found.option.allocations.items():
        assert found.placed[section] in covers(allocations)


@pytest.mark.parametrize(
    ("count", "regions", "seeds"),
    [(1, 1, 8), (5, 1, 8), (3 * SHAPES_PER_SOLVE, 1, 4), (1, REGIONS, 30), (4, REGIONS, 10)],
)
def test_the_first_plan_is_the_optimum_and_greedy_is_no_better(count, regions, seeds):
    for seed in range(seeds):
        options = random_options(seed, count, regions)
        found, rival = next(solutions(options)), next(greedy_solutions(options))
        assert found.ms == pytest.approx(least_ms(options)), seed
        assert (found.status, found.gap) == ("optimal", pytest.approx(0, abs=1e-6))
        assert_sound(found)
        assert_sound(rival)
        assert found.ms <= rival.ms + 1e-9


def test_shapes_with_many_sections_are_solved_apart_to_the_same_optimum():
    options = random_options(1, 4, sections="abcdefghi")
    assert next(solutions(options)).ms == pytest.approx(least_ms(options))


@pytest.mark.parametrize("regions", [1, REGIONS])
def test_later_plans_are_allowed_no_cheaper_and_all_different(regions):
    found = list(islice(solutions(random_options(0, 20, regions)), 8))
    assert len({(s.option.shape, s.staged) for s in found}) == 8
    assert [s.ms for s in found] == pytest.approx(sorted(s.ms for s in found))
    for solution in found:
        assert_sound(solution)


def knapsack(capacity):
    sections = {"a": (5, 6), "b": (3, 4), "c": (3, 4)}  # the saving, and the bytes
    allocations = {
        x: (Allocation(CACHE, 9), Allocation(L1, 9 - ms, size))
        for x, (ms, size) in sections.items()
    }
    return Option(shape_of(1), 1, {L1: capacity}, allocations)


@pytest.mark.parametrize(
    ("capacity", "best", "greedy"), [(3, "", ""), (6, "a", "a"), (8, "bc", "a"), (14, "abc", "abc")]
)
def test_a_capacity_decides_what_is_staged(capacity, best, greedy):
    assert solve([knapsack(capacity)]).staged == set(best)
    assert fill(knapsack(capacity)).staged == set(greedy)


def test_sections_that_are_never_live_together_share_their_space():
    def stay(first, last):
        return Allocation(CACHE, 9, first=first, last=last), Allocation(
            L1, 1, 8, first=first, last=last
        )

    def staged(**allocations):
        return solve([Option(shape_of(1, phased=1), 1, {L1: 8}, allocations)]).staged

    assert staged(a=stay(0, 0), b=stay(1, 2)) == {"a", "b"}
    assert len(staged(a=stay(0, 1), b=stay(1, 2))) == 1


def test_the_solver_is_not_needed_where_all_that_is_worth_staging_fits(monkeypatch):
    monkeypatch.delattr(ilp, "solve")
    found = [(it.staged, it.status) for it in islice(solutions([knapsack(14)]), 2)]
    assert found == [(set("abc"), "optimal"), (set("ac"), "optimal")]


def test_chunks_with_nothing_to_stage_give_no_plan():
    option = Option(shape_of(1, chunk=8), 1, {L1: 9}, {"a": (Allocation(CACHE, 1),)})
    assert not list(solutions([option]))


def test_without_time_the_plan_is_feasible_and_its_gap_holds_the_optimum():
    found = next(solutions([knapsack(8)], seconds=0))
    assert_sound(found)
    assert found.status == "feasible"
    assert found.ms * (1 - found.gap) <= least_ms([knapsack(8)]) < found.ms


def test_an_answer_from_before_the_time_ran_out_is_kept(monkeypatch):
    answers = [solve([knapsack(8)])]

    def only_once(*_):
        if not answers:
            raise ilp.OutOfTime
        return answers.pop()

    monkeypatch.setattr(ilp, "solve", only_once)
    monkeypatch.setattr(ranking, "SHAPES_PER_SOLVE", 1)
    found = next(solutions([knapsack(8), knapsack(7)]))
    assert (found.staged, found.status) == ({"b", "c"}, "feasible")
    assert found.gap > 0


def test_the_solver_is_stopped_by_processor_time_and_not_by_the_clock(monkeypatch):
    rng = random.Random(0)
    sizes = [rng.randrange(10_000, 20_000) for _ in range(40)]
    allocations = {
        f"s{n}": (Allocation(CACHE, s + 1000), Allocation(L1, 0, s)) for n, s in enumerate(sizes)
    }
    hard = Option(shape_of(1), 1, {L1: sum(sizes) // 2}, allocations)
    readings = iter([0.0])
    monkeypatch.setattr(ilp.time, "process_time", lambda: next(readings, inf))
    with suppress(ilp.OutOfTime):
        assert solve([hard], seconds=600).status == "feasible"

"""The integer program for programs, against trying every answer, on made-up offers."""

import random
from itertools import combinations
from math import inf
from types import SimpleNamespace

import pytest
from tilewright.plan.programs.greedy import greedy_solution
from tilewright.plan.programs.ilp import optimal_solution
from tilewright.plan.programs.offers import Hold, Offer
from tilewright.plan.programs.solutions import Form


def form_of(sites, groups, alone=10.0):
    offers = [*(Offer((site,), alone, 0) for site in sites), *groups]
    return Form((), SimpleNamespace(sites=dict.fromkeys(sites)), offers)


def random_form(rng):
    sites, groups = "abcdef"[: rng.randint(3, 6)], []
    for _ in range(12):
        own = tuple(rng.sample(sites, rng.randint(2, 3)))
        holds = [Hold(f"t{n}", "near", rng.randint(10, 50), rng.uniform(-1, 3)) for n in range(4)]
        ms, size = rng.uniform(7, 11) * len(own), rng.randint(10, 130)
        groups.append(Offer(own, ms, 0, "group", bytes=size, capacity=100, holds=tuple(holds)))
    return form_of(sites, groups, alone=45 / len(sites))


def least_ms(offers, sites):
    if not sites:
        return 0
    return min(
        (
            offer.ms - sum(hold.saved_ms for hold in held) + rest
            for offer in offers
            if min(sites) in offer.sites and sites >= set(offer.sites)
            for rest in [least_ms(offers, sites - set(offer.sites))]
            for count in range(len(offer.holds) + 1)
            for held in combinations(offer.holds, count)
            if offer.bytes + sum(hold.bytes for hold in held) <= offer.capacity
        ),
        default=inf,
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_optimum_is_the_best_of_all_answers_and_both_planners_keep_to_the_capacity(seed):
    rng = random.Random(seed)
    forms = [random_form(rng), random_form(rng)]
    best, greedy = optimal_solution(forms), greedy_solution(forms)
    assert best.status == "optimal"
    assert best.ms == pytest.approx(min(least_ms(f.offers, set(f.survey.sites)) for f in forms))
    for solution in best, greedy:
        covered = [site for group in solution.groups for site in group.offer.sites]
        assert sorted(covered) == sorted(solution.form.survey.sites)
        assert all(group.bytes <= group.offer.capacity for group in solution.groups)


def test_greedy_takes_the_best_group_and_loses_the_two_beside_it():
    pairs = {"ab": 14, "bc": 12, "cd": 14}
    forms = [form_of("abcd", [Offer(tuple(own), ms, 0, "group") for own, ms in pairs.items()])]
    assert (greedy_solution(forms).ms, optimal_solution(forms).ms) == (32, 28)


def test_two_temporaries_that_fill_the_room_beat_the_one_that_is_worth_most_for_its_size():
    holds = Hold("t", "near", 60, 7), Hold("u", "near", 50, 5), Hold("v", "near", 50, 5)
    forms = [form_of("ab", [Offer(("a", "b"), 19, 0, "group", capacity=100, holds=holds)])]
    assert greedy_solution(forms).groups[0].held == ("t",)
    assert optimal_solution(forms).groups[0].held == ("u", "v")


def test_without_time_the_answer_is_not_called_optimal():
    solution = optimal_solution([form_of("ab", [Offer(("a", "b"), 15, 0, "group")])], seconds=0)
    assert (solution.ms, solution.status) == (15, "feasible")

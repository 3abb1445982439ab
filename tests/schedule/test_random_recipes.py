"""Random recipes on random kernels, called at random sizes, give what the original text gives."""

import os
import random
from dataclasses import replace
from itertools import islice

import pytest
from agreement import assert_code_agrees
from originals import at_sizes, reference_for
from random_kernels import REACH, random_kernel, random_sizes
from random_recipes import random_recipe
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.schedule.recipe import GENERAL, from_json, to_json
from tilewright.schedule.versions import versions_of

# `TILEWRIGHT_TEST_SEEDS=100:2100 TILEWRIGHT_TEST_CALLS=12 pytest ...` makes a long run.
SEEDS = range(*map(int, os.environ.get("TILEWRIGHT_TEST_SEEDS", "0:6").split(":")))
CALLS = int(os.environ.get("TILEWRIGHT_TEST_CALLS", "4"))


def calls_of(emitted, tuned_for, rng):
    """Those that the code's guard admits."""
    for _ in range(100 * CALLS):
        sizes = random_sizes(rng, emitted.tiles)
        if assumes := emitted.specialisation:
            sizes |= {name: n - n % 4 for name, n in sizes.items() if rng.random() < 0.2}
            sizes |= assumes.scalars
        if sizes["P"] >= sizes["W"] + REACH:
            call = at_sizes(tuned_for, sizes)
            if emitted.serves(call.problem, tuned_for.problem):
                yield call


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_recipe_agrees_with_the_original_at_every_size_that_it_admits(seed):
    sample, rng = random_kernel(seed), random.Random(seed)
    tuned_for = reference_for(sample.text, **sample.config())
    problem = tuned_for.problem
    cpu = replace(describe_target("cpu", 2), vector_bytes=rng.choice([16, 32, 64, 64]))
    recipes = [(cpu, GENERAL)] * (seed % 4 == 0)
    for target in (cpu, describe_target("cuda:sm_90", 2)):
        versions = versions_of(problem, target.scheduler.alignment)
        symbols = rng.choice([*versions, versions[-1]])
        recipes += [(target, from_json(to_json(random_recipe(problem, target, rng, symbols))))]
    for target, recipe in recipes:
        emitted = emit_recipe(problem, recipe, target)
        calls = list(islice(calls_of(emitted, tuned_for, rng), CALLS))
        assert len(calls) == CALLS, emitted.specialisation
        for call in [tuned_for, *calls]:
            assert_code_agrees(emitted, target, call)

"""Random recipes on random kernels, called at random sizes, give what the original text gives."""

import os
import random
from dataclasses import replace

import pytest
from agreement import assert_code_agrees
from originals import reference_for
from random_kernels import random_kernel
from random_recipes import admitted_calls, random_recipe
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.schedule.recipe import GENERAL, from_json, to_json
from tilewright.schedule.versions import versions_of

# `TILEWRIGHT_TEST_SEEDS=100:190 TILEWRIGHT_TEST_CALLS=25 pytest ...` makes a long run.
SEEDS = range(*map(int, os.environ.get("TILEWRIGHT_TEST_SEEDS", "0:3").split(":")))
CALLS = int(os.environ.get("TILEWRIGHT_TEST_CALLS", "4"))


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
        for call in [tuned_for, *admitted_calls(emitted, tuned_for, rng, CALLS)]:
            assert_code_agrees(emitted, target, call)

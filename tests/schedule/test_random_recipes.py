"""Random recipes on random kernels at ragged sizes give what the original text gives."""

import os
import random
from dataclasses import replace

import pytest
from agreement import assert_agrees, reference_for
from random_kernels import random_kernel
from random_recipes import random_recipe
from tilewright.backends import describe_target
from tilewright.schedule.recipe import GENERAL, from_json, to_json

# `TILEWRIGHT_TEST_SEEDS=100:2100 pytest ...` makes a long run.
SEEDS = range(*map(int, os.environ.get("TILEWRIGHT_TEST_SEEDS", "0:8").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_recipe_agrees_with_the_original(seed):
    sample, rng = random_kernel(seed), random.Random(seed)
    problem = reference_for(sample.text, **sample.config()).problem
    cpu = replace(describe_target("cpu", 2), vector_bytes=rng.choice([16, 32, 64, 64]))
    for target in (cpu, describe_target("cuda:sm_90", 2)):
        recipe = from_json(to_json(random_recipe(problem, target, rng)))
        assert_agrees(sample.text, **sample.config(), recipe=recipe, target=target)
    if seed % 4 == 0:
        assert_agrees(sample.text, **sample.config(), recipe=GENERAL, target=cpu)

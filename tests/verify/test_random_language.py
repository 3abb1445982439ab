"""Random kernels give exactly what the original text gives, general and tuned, on both targets."""

import os

import pytest
from batches import disagreements
from random_language import random_kernel

# `TILEWRIGHT_TEST_LANGUAGE=0:2000 pytest ...` makes a long run.
SEEDS = range(*map(int, os.environ.get("TILEWRIGHT_TEST_LANGUAGE", "0:12").split(":")))
BATCH = 40


@pytest.mark.parametrize("first", SEEDS[::BATCH])
def test_random_kernels_agree_with_their_originals(first):
    seeds = range(first, min(first + BATCH, SEEDS.stop))
    samples = {f"k{seed}": random_kernel(seed) for seed in seeds}
    # Past the first few, only some are tuned too, as that costs twice the rest.
    tuned = {f"k{seed}" for seed in seeds if seed < 8 or seed % 4 == 0}
    assert not disagreements(samples, tuned, lanes=(8, 16, 4)[first // BATCH % 3])

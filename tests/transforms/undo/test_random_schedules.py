"""Random copies, trees and scans agree with their originals once undone. Near misses are kept."""

import os
from functools import cache

import pytest
from random_schedules import FORMS, Miss, random_schedule
from random_schedules.comparison import outcomes
from tilewright.emulator.faults import Fault, Kind

# `TILEWRIGHT_TEST_SCHEDULES=0:500 pytest ...` makes a long run.
SEEDS = range(*map(int, os.environ.get("TILEWRIGHT_TEST_SCHEDULES", "0:37").split(":")))
BATCH = 2 * len(FORMS)
RACES = Kind.RACE_IN_BLOCK, Kind.READ_BESIDE_ATOMICS

each_batch = pytest.mark.parametrize("first", SEEDS[::BATCH])


def drawn(seed):
    """Each form comes once as it should be, and then once as a near miss."""
    if seed // len(FORMS) % 2 == 0:
        return random_schedule(seed)
    idiom, _ = FORMS[seed % len(FORMS)]
    misses = [Miss.BARRIER, Miss.INDEX] + [Miss.OPERATOR, Miss.STRICT] * (idiom != "copy")
    return random_schedule(seed, misses[(seed + seed // BATCH * 3 // 2) % len(misses)])


@cache
def batch(first):
    seeds = range(first, min(first + BATCH, SEEDS.stop))
    # Planning costs more than all the rest, so the first batch does without.
    planned = {f"k{seed}" for seed in seeds if seed >= BATCH and seed % 3 == 0}
    return outcomes([*map(drawn, seeds)], planned)


def fail_on(complaints):
    lines = [f"{it.sample.name} {why}\n{it.sample.text}" for it, why in complaints]
    assert not lines, "\n".join(lines)


@each_batch
def test_what_is_undone_agrees_with_the_original_at_every_size(first):
    fail_on((it, difference) for it in batch(first) for difference in it.differences)


@each_batch
def test_most_schedules_are_undone_and_compared(first):
    plain = [it for it in batch(first) if not it.sample.miss]
    fail_on(
        (it, f"is drawn wrong: it {w}") for it in plain for w in it.wanted if isinstance(w, Fault)
    )
    undone = [it for it in plain if it.sample.idiom in it.undone and it.compared > 1]
    assert len(undone) >= 0.65 * len(plain)


@each_batch
def test_a_kernel_that_races_is_left_alone(first):
    racy = [it for it in batch(first) if getattr(it.wanted[0], "kind", None) in RACES]
    fail_on((it, it.wanted[0]) for it in racy if it.undone)


@each_batch
def test_an_operator_that_cannot_be_regrouped_makes_no_reduction_or_scan(first):
    """An arg-min with no rule for ties may be undone, if the same place wins."""
    misses = [it for it in batch(first) if it.sample.miss in (Miss.OPERATOR, Miss.STRICT)]
    regrouped = [it for it in misses if it.undone & {"reduction", "scan"}]
    fail_on((it, it.sample.miss.value) for it in regrouped if it.sample.form != "arg_min")


def test_the_first_batch_has_every_near_miss_and_kernels_that_race():
    if SEEDS.start:
        pytest.skip("this run starts at other seeds")
    assert {it.sample.miss for it in batch(0)} == {None, *Miss}
    racy = (it for it in batch(0) if getattr(it.wanted[0], "kind", None) in RACES)
    assert {it.sample.idiom for it in racy} == {"copy", "reduction", "scan"}

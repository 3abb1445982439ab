import itertools
import random
import time

import numpy as np
import pytest
from tilewright.backends.host.runner import CpuStopwatch
from tilewright.measure.sampling import compare, interleave, median_interval, time_until_stable


def replay(*first, then):
    return itertools.chain(first, itertools.cycle(then)).__next__


def test_warm_up_is_left_out_and_a_steady_time_stops_early():
    timing = time_until_stable(replay(40.0, then=[1.0]), None)
    assert (timing.median_ms, timing.high_ms, timing.samples) == (1.0, 1.0, 10)


def test_noise_takes_more_samples_and_is_recorded():
    timing = time_until_stable(replay(then=[0.5, 1.0, 1.5]), None)
    assert timing.samples > 100
    assert timing.low_ms < timing.median_ms < timing.high_ms


@pytest.mark.parametrize(
    ("ms", "best_ms", "samples"),
    [(2, 1, 3), (1.2, 1, 10), (90, 1, 1), (90, 80, 3), (2000, None, 1)],
)
def test_clearly_slow_code_is_cut_short(ms, best_ms, samples):
    assert time_until_stable(replay(then=[ms]), best_ms).samples == samples


def test_noisy_code_that_is_behind_needs_no_steady_time():
    assert time_until_stable(replay(then=[1.2, 1.4]), 1).samples == 10
    assert time_until_stable(replay(then=[1.05, 1.4]), 1).samples > 50


def test_the_interval_of_a_median_holds_it_95_times_in_100():
    rng = random.Random(0)
    for count in (6, 12, 31):
        draws = ([rng.lognormvariate(0, 1) for _ in range(count)] for _ in range(1000))
        held = sum(low <= 1 <= high for low, high in map(median_interval, draws))
        assert 950 <= held < 1000


def race(ratio, seed):
    """Both suffer noise, and a machine that slows down as they go."""
    rng, drift = random.Random(seed), itertools.count(1, 0.001)
    samplers = [lambda ms=ms: ms * next(drift) * rng.uniform(1, 1.3) for ms in (20 * ratio, 20)]
    return compare(*interleave(samplers, budget_ms=1000))


def test_noise_and_drift_do_not_crown_an_equal():
    assert sum(race(1, seed).low > 1 for seed in range(300)) <= 3


def test_a_real_gain_is_found_within_its_interval():
    speedup = race(2, seed=0)
    assert 1.5 < speedup.low <= speedup.ratio <= speedup.high
    assert speedup.low < 2 < speedup.high


def test_an_array_updated_in_place_is_restored_before_each_run():
    stopwatch, seen = CpuStopwatch({"a": np.ones(4)}, in_place=["a"]), []

    def run():
        seen.append(stopwatch.arrays["a"].sum())
        stopwatch.arrays["a"] *= 2

    time_until_stable(stopwatch.sampler(run), None)
    assert len(seen) > 3
    assert set(seen) == {4}


def test_only_the_run_is_on_the_clock(monkeypatch):
    stopwatch, seen = CpuStopwatch({"a": np.ones(1)}, in_place=["a"]), []
    array, ticks = stopwatch.arrays["a"], itertools.count(step=10**6)
    array[0] = 7
    monkeypatch.setattr(time, "perf_counter_ns", lambda: seen.append(array[0]) or next(ticks))
    assert stopwatch.sampler(lambda: array.fill(2))() == 1
    assert seen == [1, 2]

from functools import partial
from itertools import islice, product

import numpy as np
import pytest
from sharing.tables import random_profile
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.cuda.target import CudaTarget
from tilewright.colocate.exhaustive import plans_by_enumeration
from tilewright.colocate.ilp import best_choices, fairest_choice
from tilewright.colocate.model import Contention, Profile

on_cpu = partial(Contention, hidden=CpuTarget.hidden_wait)
on_gpu = partial(Contention, hidden=CudaTarget.hidden_wait)


def every_choice(profiles, contention):
    """Each way to give every kernel a share and a variant, as (shares, throughputs)."""
    for counts in product(range(1, contention.slots + 1), repeat=len(profiles)):
        pressure = contention.pressure(profiles, counts)
        pairs = zip(profiles, counts, strict=True)
        by_variant = [contention.throughputs(p, pressure)[:, count - 1] for p, count in pairs]
        yield from ((counts, throughputs) for throughputs in product(*by_variant))


@pytest.mark.parametrize("seed", range(12))
def test_the_program_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    kernels, slots = [(2, 12), (3, 6), (4, 4), (5, 2)][seed % 4]
    profiles = [random_profile(random, slots, 2) for _ in range(kernels)]
    contention, limit = (
        (on_gpu, on_gpu, on_cpu)[seed % 3](slots),
        (None, kernels * 0.95)[seed % 5 < 3],
    )
    choices, totals = list(every_choice(profiles, contention)), {}
    for counts, throughputs in choices:
        if not limit or min(throughputs) >= 1 / limit:
            total = np.dot([profile.weight for profile in profiles], throughputs)
            totals[counts] = max(total, totals.get(counts, 0))
    found = list(islice(best_choices(profiles, contention, limit), 3))
    assert [one.total for one in found] == pytest.approx(sorted(totals.values())[::-1][:3])
    enumerated = plans_by_enumeration(profiles, contention, limit)
    best = found or [fairest_choice(profiles, contention)]
    assert min(enumerated[0].throughputs) == pytest.approx(min(best[0].throughputs))
    assert [one.total for one in enumerated[: len(found)]] == pytest.approx(
        [f.total for f in found]
    )
    assert all(one.total == pytest.approx(totals[one.counts]) for one in found)
    fairest = max(min(throughputs) for _, throughputs in choices)
    assert min(fairest_choice(profiles, contention).throughputs) == pytest.approx(fairest)


def computing(**variants):
    return Profile(variants, [0.0] * 4)


def test_partitioning_wins_where_both_compute():
    profile = computing(solo=[0.3, 0.6, 0.82, 1.0])
    assert next(best_choices([profile, profile], on_gpu(4))).counts == (2, 2)


def test_overlap_wins_where_one_waits_for_memory():
    streaming = Profile({"solo": [0.5, 1.0, 1.0, 1.0]}, [0.5, 1.0, 1.0, 1.0])
    profiles = [computing(solo=[0.25, 0.5, 0.75, 1.0]), streaming]
    best = next(best_choices(profiles, on_gpu(4)))
    assert sum(best.counts) > 4
    assert best.total > 0.5 + 1.0  # the best partition
    assert sum(next(best_choices(profiles, on_cpu(4))).counts) == 4


def test_a_crowded_share_runs_the_variant_tuned_for_a_smaller_one():
    profile = Profile({"large": [0.3, 1.0], "small": [0.6, 0.8]}, [0.0, 0.0])
    on_all = next(c for c in best_choices([profile] * 2, on_gpu(2)) if c.counts == (2, 2))
    assert on_all.variants == ("small", "small")


def test_weights_move_the_shares():
    light = computing(solo=[0.3, 0.6, 0.82, 1.0])
    heavy = Profile(light.throughputs, light.bandwidth, weight=3.0)
    assert next(best_choices([heavy, light], on_cpu(4), 4.0)).counts == (3, 1)
    assert next(best_choices([heavy, light], on_cpu(4), 2.0)).counts == (2, 2)

import json
import random
from dataclasses import replace
from itertools import product

from report_tables import MEASURED
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.report.findings import Finding
from tilewright.report.influence import Influence, influences

GRID = [
    {"copies": copies, "unroll": unroll, "prefetch": prefetch}
    for copies, unroll, prefetch in product((1, 2, 4), (1, 4), (0, 4))
]


def sweep(points, time_of, rng=None, noise=0.0):
    """Each time, and each timing of the anchor, is off by a factor with that deviation."""

    def off():
        return rng.lognormvariate(0, noise) if rng else 1.0

    variants, trials = {}, []
    for name, point in ((str(number), point) for number, point in enumerate(points)):
        variants[name] = VariantRow(name, int(name), "[]", (), point, 1.0)
        ms = time_of(point) * off()
        times = {"median_ms": ms, "low_ms": 0.99 * ms, "high_ms": 1.01 * ms, "samples": 10}
        trials.append(Measurement(name, "", "ok", key=name, anchor_ms=50 * off(), **times))
    return Finding(MEASURED, (), variants, tuple(trials))


def changed(finding, **columns):
    trials = (
        replace(trial, **{name: values[n] for name, values in columns.items()})
        for n, trial in enumerate(finding.measurements)
    )
    return replace(finding, measurements=tuple(trials))


def test_pure_noise_yields_no_claims():
    """The quartiles are tight throughout, so only the anchor shows how noisy the machine was."""
    for seed, noise in product(range(50), (0.02, 0.2)):
        assert influences(sweep(GRID, lambda _: 1.0, random.Random(seed), noise)) == []


def test_a_real_effect_is_claimed_and_nothing_else():
    for seed in range(50):
        noisy = sweep(GRID, lambda it: 1 + (it["copies"] == 1), random.Random(seed), 0.05)
        (found,) = influences(noisy)
        assert (found.choice, found.slower, found.pairs) == ("copies", 1, 4)
        assert 1.8 < found.ratio < 2.3


def test_a_choice_that_only_keeps_fast_company_is_not_claimed():
    points = [{"copies": c, "unroll": c, "tiles": t} for c in (1, 4) for t in (1, 2)]
    assert influences(sweep(points, lambda it: 8 / it["copies"])) == []
    points.append({"copies": 4, "unroll": 1, "tiles": 1})
    found = influences(sweep(points, lambda it: 8 / it["copies"]))
    assert found == [Influence("copies", 4, 1, 4.0, 1)]


def test_a_choice_that_helps_here_and_harms_there_is_not_claimed():
    def time_of(point):
        return (2 if point["unroll"] == 1 else 1) ** (-1 if point["copies"] == 4 else 1)

    assert "unroll" not in {each.choice for each in influences(sweep(GRID, time_of))}


def test_the_same_code_counts_once():
    points = [{"copies": copies, "unroll": unroll} for copies in (1, 4) for unroll in (1, 4)]
    twins = changed(sweep(points, lambda it: 8 / it["copies"]), key="aabb")
    assert influences(twins) == [Influence("copies", 4, 1, 4.0, 1)]


def test_a_difference_needs_quartiles_apart_and_a_steady_anchor():
    pair = sweep([{"streaming": 1}, {}], lambda it: 1.0 if it else 1.3)
    assert influences(pair) == [Influence("streaming", 1, None, 1.3, 1)]
    assert influences(changed(pair, high_ms=(1.25, 1.31))) == []
    assert influences(changed(pair, anchor_ms=(50, 65))) == []
    assert influences(changed(pair, samples=(1, 1))) == []


def test_programs_are_not_matched_if_their_lighter_groups_differ_too():
    def with_recipes(*recipes):
        pair = sweep([{"groups": 2, "depth": n} for n in (1, 8)], lambda it: 8 / it["depth"])
        texts = (json.dumps([{"step": "Wavefront", "launches": n} for n in it]) for it in recipes)
        rows = zip(pair.variants.items(), texts, strict=True)
        return replace(pair, variants={n: replace(row, recipe=text) for (n, row), text in rows})

    assert influences(with_recipes((1, 2), (8, 2)))
    assert not influences(with_recipes((1, 2), (8, 4)))

from dataclasses import replace
from types import SimpleNamespace

import pytest
from bench_kit import baselines, for_any_size, open_bench, variant
from originals import reference_for
from tilewright.backends import describe_target
from tilewright.pipeline.jobs.size_times import size_times_of
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.scaling.climb import Climb, Code

CPU = describe_target("cpu", 1)


def codes(bench, *rivals):
    built = bench.build([baselines(bench)[-1], *rivals])
    return [Code(it.candidate.name, it.binary, ms=0.01) for it in built]


def climb(bench, general, *versions, say=pytest.fail):
    times = Climb(bench, versions, general, general, say).times()
    return {point.scalars["n"]: point for point in times}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with open_bench(tmp_path_factory.mktemp("climb"), CPU, trips=2) as bench:
        yield bench


@pytest.fixture(scope="module")
def built(bench):
    return codes(bench, for_any_size(variant(bench, "right")))


def limited(code, limit):
    emitted = code.binary.emitted
    emitted = replace(emitted, specialisation=replace(emitted.specialisation, limits=(limit,)))
    return replace(code, binary=replace(code.binary, emitted=emitted))


def test_each_size_runs_the_nearest_version_that_takes_it_or_else_the_general_one(bench, built):
    general, right = built
    own = replace(limited(right, "n <= 400"), tuned_at={"n": 150})
    points = climb(bench, general, own, replace(own, name="small", tuned_at={"n": 4}))
    versions = {n: point.version for n, point in points.items()}
    assert versions == dict.fromkeys((1, 2, 8), "small") | {
        **dict.fromkeys((41, 150, 307), "right"),
        600: "general",
    }
    assert [n for n, point in points.items() if point.is_tuned] == [150]
    assert all(0 < it.low_ms <= it.ms <= it.high_ms and it.baseline_ms for it in points.values())
    assert points[600].baseline_ms == points[600].ms


def test_what_would_be_slow_is_left_out_but_keeps_its_time_from_the_finals(bench, built):
    general, right = built
    points = climb(bench, replace(general, ms=400.0), replace(right, ms=20.0))
    assert max(points) == 307 and points[150].baseline_ms == 400
    assert [n for n, point in points.items() if point.baseline_ms is None] == [41, 307]


def test_a_crash_costs_only_the_sizes_beyond_it(bench, built):
    edit = "/* first */", "if (n < 10) __builtin_trap();"
    _, fragile = codes(bench, for_any_size(variant(bench, "fragile", edit=edit)))
    notes = []
    assert list(climb(bench, built[0], fragile, say=notes.append)) == [41, 150, 307, 600]
    assert "left out" in notes[0]


def test_no_failure_here_fails_the_kernel(bench):
    notes = []
    job = SimpleNamespace(kernel="mirror", say=notes.append)
    assert size_times_of(job, bench, SimpleNamespace(built={})) == ()
    assert "no times at other sizes" in notes[0]


def test_sizes_at_which_the_original_overruns_its_arrays_are_left_out():
    text = "__global__ void k(float* y, int n) { y[blockIdx.x * 16 + threadIdx.x] = 1; }"
    config = {"launch": {"threads": ["n"], "block": [16]}, "arrays": {"y": {"shape": ["n"]}}}
    with Bench(reference_for(text, scalars={"n": 256}, **config), CPU, 1) as bench:
        (general,) = codes(bench)
        assert list(climb(bench, general, general)) == [16, 64, 256, 512, 1024]


def test_a_gpu_times_other_sizes_on_arrays_of_their_own(gpu, tmp_path):
    with open_bench(tmp_path, gpu, trips=2) as bench:
        points = climb(bench, *codes(bench, for_any_size(variant(bench, "right"))))
    assert list(points) == [1, 2, 8, 41, 150, 307, 600]
    assert all(it.version == "right" and it.ms and it.baseline_ms for it in points.values())

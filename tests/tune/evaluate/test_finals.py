from dataclasses import replace

import pytest
from bench_kit import baselines, for_any_size, open_bench, variant
from project import PLANTED_TIMES
from tilewright.backends import describe_target
from tilewright.backends.cuda.target import architectures
from tilewright.diagnostics import KernelError
from tilewright.measure.noise import Timed
from tilewright.problem.spec import AgainstSpec
from tilewright.tune.evaluate.finals import choose

IN_NUMPY = """
import time
import numpy as np
def mirror(values, out, visits, n):
    out[:] = 2 * np.pad(values, (0, -n % 64)).reshape(-1, 64)[:, ::-1].ravel()[:n]
    visits += 1
    time.sleep(0.005)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("finals")


def in_numpy(folder, text=IN_NUMPY):
    (folder / "plain.py").write_text(text)
    return AgainstSpec(folder / "plain.py", "mirror", "python", (), folder)


@pytest.fixture
def cpu_bench(folder, monkeypatch):
    monkeypatch.syspath_prepend(PLANTED_TIMES)  # Workers inherit the path.
    with open_bench(folder, describe_target("cpu", 1), trips=1000) as bench:
        yield bench


@pytest.fixture
def bench_without_gpu(folder):
    pytest.importorskip("cuda.bindings")
    with open_bench(folder, architectures()["sm_90"]) as bench:
        yield bench


def finals(bench, *rivals):
    candidates = [*baselines(bench), *rivals]
    return choose(bench, candidates, list(bench.try_candidates(candidates)))


def finals_with_a_cheat(bench, cheat):
    """The cheat's row says that it passed, and was the fastest."""
    candidates = [*baselines(bench), variant(bench, "right")]
    rows = list(bench.try_candidates(candidates))
    figure = {"median_ms" if bench.has_device else "predicted_ms": 1e-9}
    rows.append(replace(rows[-1], variant=cheat, key="cheat", **figure))
    outcome = choose(bench, [*candidates, variant(bench, cheat)], rows)
    assert [(row.variant, row.status) for row in outcome.rejected] == [(cheat, "wrong")]
    assert outcome.variant == "right"
    general = "mirror" if bench.target.runs_original else "mirror_general"
    assert (outcome.tuned[0].emitted.entry, outcome.general.entry) == ("tuned", general)
    return outcome


def assert_measured_gain(outcome):
    assert (outcome.status, outcome.predicted_ms) == ("measured", None)
    assert 1 < outcome.speedup_low <= outcome.speedup <= outcome.speedup_high
    assert outcome.speedup == outcome.baseline_ms / outcome.best_ms


def test_the_winner_on_cpu_is_checked_and_timed_again(cpu_bench):
    assert_measured_gain(finals_with_a_cheat(cpu_bench, "off-by-one"))


def test_the_winner_on_a_gpu_is_checked_and_timed_again(folder, gpu, monkeypatch):
    monkeypatch.setenv("CUPY_DOUBLE_MS", '{"tuned": 100, "": 400}')
    with open_bench(folder, gpu, against=in_numpy(folder)) as bench:
        bench.check_against()
        outcome = finals_with_a_cheat(bench, "no-barrier")
    assert_measured_gain(outcome)
    assert outcome.against == "plain.py: mirror"
    assert outcome.against_ms >= 5  # It sleeps for that long, on the host.
    assert outcome.against_speedup == outcome.against_ms / outcome.best_ms
    assert outcome.against_speedup_low <= outcome.against_speedup <= outcome.against_speedup_high


def test_with_no_gpu_the_users_function_is_still_checked(folder):
    pytest.importorskip("cuda.bindings")
    against = in_numpy(folder, IN_NUMPY.replace("+= 1", "+= 2"))
    with (
        open_bench(folder, architectures()["sm_90"], against=against) as bench,
        pytest.raises(KernelError, match=r"`mirror` in plain.py disagrees .*`visits\[0\]` is"),
    ):
        bench.check_against()


def test_with_no_gpu_the_best_prediction_wins_and_there_are_no_times(bench_without_gpu):
    outcome = finals_with_a_cheat(bench_without_gpu, "no-barrier")
    assert outcome.status == "predicted"
    assert 0 < 10 * outcome.predicted_ms < outcome.predicted_baseline_ms
    assert outcome.baseline_ms is outcome.best_ms is outcome.speedup is None


def test_a_worse_prediction_keeps_the_original(bench_without_gpu):
    slower = (
        "/* first */",
        "if (i < 1) for (int r = 0; r < 99999; r++) out[0] = out[0] / 2 + in[0];",
    )
    outcome = finals(bench_without_gpu, variant(bench_without_gpu, "slower", edit=slower))
    assert (outcome.variant, outcome.tuned[0].emitted) == ("original", None)
    assert "no other variant is predicted to be faster" in outcome.message


def test_the_original_is_kept_where_no_variant_passes(cpu_bench):
    outcome = finals(cpu_bench, variant(cpu_bench, "writes-nothing"))
    assert (outcome.variant, outcome.tuned[0].emitted, outcome.speedup) == ("general", None, 1)
    assert "no other variant passed" in outcome.message


def test_with_no_gpu_too_the_original_is_kept_where_no_variant_passes(bench_without_gpu):
    outcome = finals(bench_without_gpu, variant(bench_without_gpu, "writes-nothing"))
    assert (outcome.variant, outcome.tuned[0].emitted) == ("original", None)
    assert "the original is kept" in outcome.message


def test_a_finalist_that_crashes_in_the_finals_is_rejected(cpu_bench):
    candidates = [*baselines(cpu_bench), variant(cpu_bench, "right")]
    rows = list(cpu_bench.try_candidates(candidates))
    rows.append(replace(rows[-1], variant="wears-out", key="another"))
    outcome = choose(cpu_bench, [*candidates, variant(cpu_bench, "wears-out")], rows)
    assert [(row.variant, row.status) for row in outcome.rejected] == [("wears-out", "crash")]
    assert outcome.rejected[0].message.startswith("killed by")  # A check would name its data first.
    assert outcome.variant == "right"


def test_a_gain_within_the_noise_keeps_the_original(cpu_bench, monkeypatch):
    times = [[10, 11, 12, 10, 11, 12], [9, 10, 10.5, 9, 10, 10.5]]
    monkeypatch.setattr(cpu_bench, "duel", lambda *_: Timed(times, "it was busy"))
    outcome = finals(cpu_bench, variant(cpu_bench, "right"))
    assert (outcome.variant, outcome.tuned[0].emitted, outcome.best_ms) == ("general", None, 11)
    assert "not clearly faster" in outcome.message
    assert outcome.disturbance == "it was busy"


def test_nothing_wins_beside_a_wrong_general_mapping(cpu_bench):
    general = replace(variant(cpu_bench, "off-by-one"), name="general")
    candidates = [general, variant(cpu_bench, "right")]
    rows = list(cpu_bench.try_candidates(candidates))
    for claimed in (rows[0], replace(rows[0], status="ok", median_ms=1)):
        with pytest.raises(KernelError, match=r"general mapping failed \(wrong\)"):
            choose(cpu_bench, candidates, [claimed, rows[1]])


def test_a_finalist_that_is_wrong_at_one_edge_of_its_sizes_is_rejected(cpu_bench):
    for size in (1, 64, 65, 700):
        flawed = variant(cpu_bench, "flawed", edit=("/* first */", f"if (n == {size}) return;"))
        outcome = finals(cpu_bench, for_any_size(flawed))
        assert outcome.variant == "general"
        assert f"n={size}" in outcome.rejected[0].message


def test_the_next_of_a_heat_steps_in_for_a_winner_that_fails_its_checks(cpu_bench, monkeypatch):
    edit = ("/* first */", "if (n == 65) return;")
    flawed = for_any_size(variant(cpu_bench, "flawed", edit=edit))
    heats = []

    def rigged(attempts, budget_ms):
        names = [attempt.row.variant for attempt in attempts]
        heats.append(set(names))
        return [[1 + (name != "flawed")] for name in names]

    monkeypatch.setattr(cpu_bench, "race", rigged)
    outcome = finals(cpu_bench, for_any_size(variant(cpu_bench, "right")), flawed)
    assert heats == [{"right", "flawed"}]
    assert (outcome.variant, [row.variant for row in outcome.rejected]) == ("right", ["flawed"])


def test_a_winner_that_fixes_a_size_gets_one_for_any_size_behind_it(cpu_bench):
    slower = ("/* first */", "volatile int planted_ms = 2;")
    behind = for_any_size(variant(cpu_bench, "behind", edit=slower))
    outcome = finals(cpu_bench, variant(cpu_bench, "right"), behind)
    found = [(version.variant, version.needs) for version in outcome.versions]
    assert found == [("right", ("n = 150",)), ("behind", ("0 <= n", "n <= 700"))]

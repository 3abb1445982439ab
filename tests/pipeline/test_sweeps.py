"""One sweep that is killed, resumed and extended."""

import json

import pytest
from project import NO_REPORT, PAUSE, SETTINGS, STRIDED, Project, entry
from slurm import wait_for

KERNELS = {"k": entry("strided.cu", **SETTINGS)}
SWEEP_ONLY = ("--", "--until", "benchmark")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sweeps"))
    project.write("strided.cu", STRIDED)
    project.write("sitecustomize.py", PAUSE)
    project.configure(KERNELS, budget=5)
    with project.start(PYTHONPATH=str(project.folder)) as first:
        try:
            wait_for(lambda: project.paused() or first.poll() is not None, 600)
            project.second = project.run()
        finally:
            first.kill()
        first.communicate()  # returns once its jobs, which share its output, have ended too
    assert not (project.results / "summary.parquet").exists()
    project.before_the_kill = project.journalled()
    run = project.run(*NO_REPORT)
    assert run.status == 0, run.output
    return project


def test_a_second_run_is_refused(project):
    assert project.second.status == 2
    assert "another run is using" in project.second.output


def test_a_killed_run_loses_only_the_variant_in_flight(project):
    rows = project.journalled()[:5]
    assert rows[:2] == project.before_the_kill
    assert len({row.variant for row in rows}) == 5
    stored = project.table("k/cpu/measurements.parquet")[:5]
    assert [row["median_ms"] for row in stored] == [row.median_ms for row in rows]


def test_a_raised_budget_and_another_strategy_keep_every_measurement_and_binary(project):
    kept, cache = project.journalled(), project.results / ".work/cache/libraries"
    binaries = {path: path.stat().st_mtime_ns for path in cache.glob("*.so")}
    project.configure(KERNELS, budget=len(kept) + 2, strategy="random")
    run = project.run(*SWEEP_ONLY)
    assert run.jobs_of("k") == {"cpu/propose-0", "cpu/benchmark-0-0"}
    rows = project.journalled()
    assert (rows[:-2], len({row.variant for row in rows})) == (kept, len(kept) + 2)
    assert len(binaries) >= 4
    assert binaries == {path: path.stat().st_mtime_ns for path in binaries}


def test_a_budget_in_seconds_counts_what_earlier_runs_spent(project):
    kept = project.journalled()
    spent = sum(row.elapsed_s for row in kept)
    # A millisecond more lets one variant start.
    for seconds, added in ((spent / 2, 0), (spent + 0.001, 1)):
        project.configure(KERNELS, budget=None, seconds=seconds, strategy="exhaustive")
        assert project.run(*SWEEP_ONLY).status == 0
        assert len(project.journalled()) == len(kept) + added


def test_a_job_on_another_model_measures_nothing_and_the_next_run_probes(project):
    kept, receipt = project.journalled(), project.results / ".work/targets/cpu/probe.done"
    project.configure(KERNELS, budget=len(kept) + 1, strategy="exhaustive")
    (project.folder / "other").mkdir()
    planted = "import tilewright.backends.cpu.target as cpu; cpu.processor_model = lambda: 'Z80'"
    project.write("other/sitecustomize.py", f"import sys\nif '--shard' in sys.orig_argv: {planted}")
    run = project.run(PYTHONPATH=str(project.folder / "other"))
    model = json.loads(receipt.read_text())["facts"]["target"]["device"]
    assert run.status == 1
    assert f"has Z80, but the sweep was planned for {model}" in run.output
    assert project.journalled() == kept
    assert "cpu/probe" in project.run("--", "--until", "probe").jobs

"""Exactly what depends on a change runs again. Each test leaves the shared project up to date."""

import shutil

import numpy as np
import pytest
import tilewright
from project import SCALE, Project, entry
from tilewright.records.results import SummaryRow
from tilewright.records.tables import read_table
from tilewright.report.provenance import provenance_of

TUNING = {"cpu/propose-0", "cpu/benchmark-0-0", "cpu/select"}
PLANNING = {"cpu/plan", "cpu/generate"}
KERNELS = {
    "scale": entry("scale.cu"),
    # Named like a package that jobs import, and with an input file.
    "numpy": entry(
        "other.cu",
        define={"FACTOR": 5},
        arrays={"x": {"shape": ["N"], "file": "x.npy"}, "y": {"shape": ["N"]}},
    ),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reruns") / "ça $(va) {bien} 'là'")
    project.write("factor.h", "#define FACTOR 2.0f\n")
    project.write("scale.cu", '#include "factor.h"\n' + SCALE)
    project.write("other.cu", SCALE)
    np.save(project.folder / "x.npy", np.ones(1000, np.float32))
    project.configure(KERNELS)
    run = project.run()
    assert run.status == 0, run.output
    return project


def factor_of(project, kernel):
    x, y = np.ones(7, np.float32), np.zeros(7, np.float32)
    tilewright.load(project.results, kernel)(x, y, 7)
    return y[6]


def pending(project, **environment):
    """The rules of a dry run."""
    lines = project.run("--", "--dry-run", **environment).output.splitlines()
    return {line.split()[1].rstrip(":") for line in lines if line.startswith("rule ")}


def test_a_run_leaves_the_documented_files_and_no_cache(project):
    for name in ("plans.parquet", "variants.parquet", "measurements.parquet", "best"):
        assert (project.results / "scale" / "cpu" / name).exists()
    assert project.table("scale/ir.parquet")
    assert "scale" in (project.results / "report.html").read_text()
    row = project.summary()["scale", "cpu"]
    assert (row["status"], row["variant"]) == ("measured", "general")
    assert row["best_ms"] > 0
    assert not list(project.results.rglob("*.npy"))
    assert not (project.folder / ".snakemake").exists()


def test_a_result_has_its_roofline_and_says_where_it_came_from(project):
    (row,) = (
        r
        for r in read_table(project.results / "summary.parquet", SummaryRow)
        if r.kernel == "scale"
    )
    assert (row.roofline.operations, row.roofline.bytes) == (1000, 8000)
    assert row.roofline.roofs_measured
    facts = provenance_of(project.results, row)
    assert "factor.h" in facts["Sources, by hash"]
    assert "-fopenmp" in facts["Flags"]
    assert {"Config entry and sources, by hash", "Seed", "Compiler", "Device"} < set(facts)


def test_a_second_run_does_nothing_even_if_files_were_saved_again(project):
    (project.folder / "scale.cu").touch()
    project.write("config.yaml", "# a comment\n" + (project.folder / "config.yaml").read_text())
    run = project.run()
    assert (run.status, run.jobs) == (0, set())
    assert "measured" in run.output


def test_another_compiler_reruns_the_target_but_not_the_parser(project):
    rules = pending(project, CXX="c++ -DANOTHER")
    assert {"probe", "plan", "benchmark", "select"} <= rules
    assert "parse" not in rules
    assert not pending(project)


def test_a_header_reruns_its_kernel_only(project):
    project.write("factor.h", "#define FACTOR 3.0f\n")
    run = project.run()
    assert run.jobs_of("scale") == {"parse", "reference"} | PLANNING | TUNING
    assert not run.jobs_of("numpy")
    assert (factor_of(project, "scale"), factor_of(project, "numpy")) == (3, 5)


def test_an_input_file_needs_no_new_plan_and_a_deleted_winner_no_new_measurement(project):
    measured = project.table("scale/cpu/measurements.parquet")
    shutil.rmtree(project.results / "scale" / "cpu" / "best")
    np.save(project.folder / "x.npy", np.arange(1000, dtype=np.float32))
    run = project.run()
    assert run.jobs_of("numpy") == {"reference"} | TUNING
    assert run.jobs_of("scale") == {"cpu/select"}
    assert project.table("scale/cpu/measurements.parquet") == measured


def test_only_and_target_leave_other_results_until_those_are_stale(project):
    before = project.summary()
    run = project.run("--only", "scale", "--target", "cuda:sm_80")
    assert run.status == 0, run.output
    after = project.summary()
    cuda = after.pop(("scale", "cuda:sm_80"))
    assert after == before
    assert cuda["status"] == "measured" or cuda["best_ms"] is cuda["speedup"] is None

    project.configure(
        {name: kernel | {"scalars": {"N": 1000, "unused": 1}} for name, kernel in KERNELS.items()}
    )
    run = project.run("--only", "scale")
    assert run.jobs_of("scale") == {"reference"} | PLANNING | TUNING
    assert project.summary().keys() == before.keys()
    assert not (project.results / "scale" / "cuda:sm_80").exists()
    assert "Out of date" in project.summary()["numpy", "cpu"]["message"]

    project.configure(KERNELS | {"scale": entry("scale.cu", scalars={"N": 1000, "unused": 1})})
    run = project.run()
    assert run.jobs == {"summarise", "report"}
    assert project.summary()["numpy", "cpu"] == before["numpy", "cpu"]

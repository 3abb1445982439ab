"""Exactly what depends on a change runs again. Each test leaves the shared project up to date."""

import json
import os
import shlex
import shutil
import socket
import sys
from pathlib import Path

import numpy as np
import pytest
import tilewright
import yaml
from project import NO_REPORT, ROOT, SCALE, TELLING_OF_TIMERS, Project, entry
from tilewright.diagnostics import ConfigError
from tilewright.records.results import SummaryRow
from tilewright.records.tables import read_table
from tilewright.report.findings import provenance_of
from tilewright.workers.cores import granted_cores
from tilewright.workers.toolchain import cxx_command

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
    run = project.run("--", "--jobs", "1")  # which does not make it a cluster's
    assert run.status == 0, run.output
    return project


def factor_of(project, kernel):
    x, y = np.ones(7, np.float32), np.zeros(7, np.float32)
    tilewright.load(project.results, kernel)(x, y, 7)
    return y[6]


def pending(project, **environment):
    """The rules of a dry run."""
    before = project.contents()
    lines = project.run("--", "--dry-run", **environment).output.splitlines()
    assert project.contents() == before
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
    # Idle lanes at the ends count too.
    assert 1000 <= row.roofline.operations < 1300 and abs(row.roofline.bytes - 8000) < 256
    assert row.roofline.roofs_measured
    facts = provenance_of(project.results, row)
    assert "factor.h" in facts["Sources, by hash"]
    assert "-fopenmp" in facts["Flags"]
    assert {"Config entry and sources, by hash", "Seed", "Compiler", "Device"} < set(facts)


def test_the_results_name_no_folder_and_no_host(project):
    private = [str(project.folder.parent), str(ROOT), os.fsencode(project.folder.parent).hex()]
    files = [path for path in project.results.rglob("*") if path.is_file()]
    for path in files:
        text = path.read_text(errors="replace")
        text += str(project.table(path)) if path.suffix == ".parquet" else ""
        assert not [secret for secret in private if secret in text], path
    assert len(files) > 100
    assert not any(socket.gethostname() in row.place.split() for row in project.journalled())


def test_a_second_run_does_nothing_even_if_files_were_saved_again(project):
    (project.folder / "scale.cu").touch()
    project.write("config.yaml", "# a comment\n" + (project.folder / "config.yaml").read_text())
    run = project.run()
    assert (run.status, run.jobs) == (0, set())
    assert "measured" in run.output


def test_another_path_to_the_same_python_and_compiler_reruns_nothing(project, tmp_path):
    compiler, *flags = cxx_command()
    (tmp_path / "venv").symlink_to(sys.prefix)
    (tmp_path / "tools").symlink_to(Path(compiler).parent)
    scripts, linked = tmp_path / "venv/bin", tmp_path / "tools" / Path(compiler).name
    environment = {"CXX": shlex.join([str(linked), *flags])}
    snakemake = "--snakefile", ROOT / "Snakefile", "--configfile", "config.yaml"
    for script, arguments in [
        ("tilewright", ["run"]),
        ("snakemake", [*snakemake, "--cores", granted_cores()]),
    ]:
        run = project.run(
            *arguments, command=[scripts / "python3", scripts / script], **environment
        )
        assert (run.status, run.jobs) == (0, set()), run.output


def test_another_compiler_reruns_the_target_but_not_the_parser(project):
    rules = pending(project, CXX="c++ -DANOTHER")
    assert {"probe", "plan", "benchmark", "select"} <= rules
    assert "parse" not in rules
    assert not pending(project)


def test_a_header_reruns_its_kernel_only(project):
    project.write("factor.h", "#define FACTOR 3.0f\n")
    project.write("sitecustomize.py", TELLING_OF_TIMERS)
    run = project.run(PYTHONPATH=project.folder)
    assert "a timer" not in run.output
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


def test_only_and_target_leave_other_results_and_mark_those_that_are_stale(project):
    before = project.summary()
    run = project.run("--only", "scale", "--target", "cuda:sm_80", *NO_REPORT)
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
    for kernel, target in [("scale", "cuda:sm_80"), ("numpy", "cpu")]:
        row, folder = project.summary()[kernel, target], project.results / kernel / target
        assert row["message"].startswith("Out of date: `scalars.unused`")
        assert all(trial["outdated"] for trial in project.table(folder / "measurements.parquet"))
        assert list(folder.glob("best/*/OUT_OF_DATE.txt"))
        with pytest.raises(ConfigError, match=r"scalars\.unused"):
            tilewright.load(project.results, kernel, target)

    project.configure(KERNELS | {"scale": entry("scale.cu", scalars={"N": 1000, "unused": 1})})
    run = project.run()
    assert run.jobs == {"summarise", "report"}
    assert project.summary()["numpy", "cpu"] == before["numpy", "cpu"]
    assert not list(project.results.glob("numpy/cpu/best/*/OUT_OF_DATE.txt"))


def test_all_that_is_cut_short_is_made_again_and_a_new_seed_outdates_nothing(project):
    before, kept = project.summary(), project.table("numpy/cpu/measurements.parquet")
    config = project.folder / "config.yaml"
    config.write_text(config.read_text() + "seed: 7\n")
    folders = ["scale/cpu", "figures", ".work/kernels/scale", ".work/targets", ".snakemake"]
    cut = [path for name in folders for path in (project.results / name).rglob("[!.]*")]
    cut += [*project.results.glob("scale/*"), *project.results.glob(".work/*.*")]
    cut += [project.results / name for name in ("report.html", "numpy/cpu/measurements.parquet")]
    halves = {path: path.read_bytes()[: path.stat().st_size // 2] for path in cut if path.is_file()}
    for path, half in halves.items():
        path.write_bytes(half)
    in_another_form = {"facts": {"files": []}, "failure": None, "time": 0}
    (project.results / ".work/kernels/scale/parse.done").write_text(json.dumps(in_another_form))
    run = project.run("--only", "scale")
    assert run.status == 0, run.output
    public = [path for path in halves if path.relative_to(project.results).parts[0][0] != "."]
    assert not [path for path in public if path.read_bytes() == halves[path]]
    assert factor_of(project, "scale") == 3
    for left_out in [("numpy", "cpu"), ("scale", "cuda:sm_80")]:
        assert project.summary()[left_out] == before[left_out]
    assert project.table("numpy/cpu/measurements.parquet") == kept


def test_against_reruns_only_the_finals_and_its_failure_keeps_the_winner(project):
    measured = project.table("scale/cpu/measurements.parquet")
    loop = "for (int i = 0; i < N; i++) y[i] = OWN * x[i];"
    project.write("own.h", "#define OWN 3")
    project.write("plain.c", f'#include "own.h"\nvoid f(float* x, float* y, long N) {{ {loop} }}')
    config = yaml.safe_load((project.folder / "config.yaml").read_text())
    config["kernels"]["scale"]["against"] = {"source": "plain.c", "entry": "f"}
    project.write("config.yaml", yaml.safe_dump(config))
    run = project.run("--only", "scale", *NO_REPORT)
    assert (run.status, run.jobs) == (0, {"scale/cpu/select", "summarise"}), run.output
    row = project.summary()["scale", "cpu"]
    assert (row["against"], row["speedup"], row["outdated"]) == ("plain.c: f", 1, "")
    assert row["against_speedup"] == row["against_ms"] / row["best_ms"]

    project.write("own.h", "#define OWN 4")
    run = project.run("--only", "scale", *NO_REPORT)
    assert (run.status, run.jobs) == (1, {"scale/cpu/select", "summarise"}), run.output
    assert "`f` in plain.c disagrees with the kernel at full size: `y[0]` is" in run.output
    assert factor_of(project, "scale") == 3
    assert project.table("scale/cpu/measurements.parquet") == measured

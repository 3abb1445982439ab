"""Whole runs that meet an edit, a full disk, odd text, tiny sizes or a newer release's files."""

import json

import numpy as np
import pytest
import tilewright
from project import NO_REPORT, SCALE, STRIDED, Project, entry
from tilewright.diagnostics import ConfigError
from tilewright.pipeline.prepare.run import Options, Resources, plan_run
from tilewright.pipeline.prepare.start import begin
from tilewright.records import tables
from tilewright.records.files import InTheWay
from tilewright.records.results import SummaryRow

DOUBLE = SCALE.replace("FACTOR", "2")
# The third row of a sweep is torn.
FULL_DISK = """
import errno, os, sys
if {"tilewright.pipeline", "benchmark"} <= set(sys.orig_argv):
    from tilewright.records.journal import Journal
    def append(journal, writer, row, real=Journal.append, stored=[]):
        stored.append(real(journal, writer, row))
        if len(stored) == 3:
            path = journal.folder / f"{writer}.jsonl"
            os.truncate(path, path.stat().st_size - 9)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    Journal.append = append
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    project.write("scale.cu", DOUBLE)
    project.configure({"scale": entry("scale.cu")})
    return project


def factor_of(project):
    y = np.zeros(1, np.float32)
    tilewright.load(project.results, "scale")(np.ones(1, np.float32), y, 1)
    return y[0]


def test_an_edited_kernel_gets_a_new_winner_and_a_broken_one_keeps_the_last(project):
    assert project.run(*NO_REPORT).status == 0
    project.write("scale.cu", SCALE.replace("FACTOR", "3"))
    assert {"parse", "reference", "cpu/benchmark-0-0"} <= project.run(*NO_REPORT).jobs_of("scale")
    assert factor_of(project) == 3
    measured = project.table("scale/cpu/measurements.parquet")
    recipes = (project.results / "scale/cpu/variants.parquet").read_bytes()

    project.write("scale.cu", DOUBLE.replace("x[i]", "x[i + 1]"))
    run = project.run()
    assert (run.status, "`x`" in run.output) == (1, True)
    row = project.summary()["scale", "cpu"]
    assert (row["status"], row["best_ms"]) == ("failed", None)
    assert row["message"].startswith("scale.cu")
    assert "Out of date: scale.cu has changed. The earlier winner (general" in row["message"]
    marked = [trial | {"outdated": "scale.cu has changed"} for trial in measured]
    assert project.table("scale/cpu/measurements.parquet") == marked
    assert (project.results / "scale/cpu/variants.parquet").read_bytes() == recipes
    original = (project.results / "scale/original.json").read_text()
    assert "3 * x[i]" in original and '"outdated": true' in original
    with pytest.raises(ConfigError, match=r"scale\.cu has changed"):
        factor_of(project)
    project.write("scale.cu", SCALE.replace("FACTOR", "3"))
    assert factor_of(project) == 3


@pytest.mark.parametrize(
    "name",
    ["report.html", "summary.parquet", "scale", "scale/cpu/plans.parquet", ".work/cache/a/b"],
)
def test_a_file_in_the_way_stops_the_run_before_it_writes(project, name):
    path = project.results / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    before = project.contents()
    with pytest.raises(InTheWay, match=name.partition("/")[0]):
        begin(plan_run(Options(project.folder / "config.yaml", project.results), Resources(1)))
    assert project.contents() == before


@pytest.mark.parametrize("most_bytes", [0, 4096])  # too few for `tempfile`, and for the linker
def test_a_full_temporary_folder_gets_one_plain_message(project, most_bytes):
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({most_bytes},) * 2)"
    project.write("sitecustomize.py", limit)
    run = project.run(PYTHONPATH=project.folder, PYTHONDONTWRITEBYTECODE="1")
    (line,) = run.output.splitlines()
    assert (run.status, "the disk is full" in line) == (1, True)


def test_after_a_full_disk_the_same_command_resumes_and_may_outlast_the_space(project):
    project.write("strided.cu", STRIDED)
    project.write("sitecustomize.py", FULL_DISK)
    settings = {"parameters": {"ITEMS": [1, 2, 3, 4]}, "transforms": False}
    project.configure({"k": entry("strided.cu", **settings)}, budget=14)
    run = project.run(PYTHONPATH=project.folder)
    assert (run.status, "the disk is full" in run.output) == (1, True)
    assert "Traceback" not in next(project.results.rglob("benchmark-0-0.log")).read_text()
    kept = project.journalled()
    assert len(kept) == 2
    (project.results / "k" / "cpu" / ".plans.parquet.77.partial").touch()  # as a kill leaves it
    notes = project.results / ".notes.partial"
    notes.touch()

    run = project.run()
    assert run.status == 0, run.output
    rows = project.journalled()
    assert rows[:2] == kept
    variants = [row["variant"] for row in project.table("k/cpu/variants.parquet")]
    assert sorted(row.variant for row in rows) == sorted(variants)
    assert list(project.results.rglob("*.partial")) == [notes]


def test_the_same_seed_gives_the_same_plans_variants_and_proposal(project):
    def decided(results, hash_seed):
        arguments = "--results", results, "--", "--until", "propose"
        run = project.run(*arguments, PYTHONHASHSEED=hash_seed, CUDA_VISIBLE_DEVICES="")
        assert run.status == 0, run.output
        folder = project.folder / results
        found = [project.table(path) for path in sorted(folder.glob("scale/*/*.parquet"))]
        proposals = sorted(folder.glob(".work/kernels/scale/*/propose-0.done"))
        return found, [json.loads(path.read_text())["facts"] for path in proposals]

    project.write("scale.cu", SCALE.replace("FACTOR * x[i]", "x[i] + x[i / 2] + x[N - 1 - i]"))
    project.configure({"scale": entry("scale.cu")}, targets=["cpu", "cuda"], budget=8, seed=7)
    found, proposals = decided("first", "1")
    assert (len(found), len(proposals)) == (4, 2)
    assert decided("second", "2") == (found, proposals)


def test_odd_text_stays_text_and_kernels_of_no_element_and_of_one_finish(project):
    odd = "<script>$(touch planted)"
    project.write(f"{odd}.cu", f"#error {odd} ../up\n{DOUBLE}")
    tiny = {f"n{n}": entry("scale.cu", scalars={"N": n}) for n in (0, 1)}
    project.configure(tiny | {"odd": entry(f"{odd}.cu")}, budget=2)
    before = set(project.folder.iterdir())
    run = project.run("--results", odd)
    assert (run.status, f"{odd} ../up" in run.output) == (1, True), run.output
    assert set(project.folder.iterdir()) - before == {project.folder / odd}
    assert list(project.folder.parent.iterdir()) == [project.folder]
    assert not list(project.folder.rglob("planted"))
    page = (project.folder / odd / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;$(touch planted) ../up" in page
    rows = project.table(project.folder / odd / "summary.parquet")
    assert {row["kernel"] for row in rows if row["status"] == "measured"} == set(tiny)


@pytest.mark.parametrize("command", ["report", "run"])
def test_a_newer_releases_results_are_refused_and_left_as_they_are(project, monkeypatch, command):
    summary = project.results / "summary.parquet"
    monkeypatch.setattr(tables, "FORMAT_VERSION", 99)
    tables.write_table(summary, SummaryRow, [SummaryRow("scale", "cpu", "d", "failed")], {})
    before = summary.read_bytes()
    run = project.run(module=("tilewright", command))
    assert (run.status, summary.read_bytes()) == (2, before), run.output
    assert "version 99, but this Tilewright reads up to version 1" in run.output

"""Packs real recipes, and measures them on the double with nothing but the pack's own code."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from bench_kit import mirror
from gpu_fixtures import DOUBLE
from project import ROOT, Project
from tilewright.diagnostics import ConfigError, KernelError
from tilewright.ir import Launch, Problem
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.supervise import Task
from tilewright.pipeline.packing.folder import require_own_folder
from tilewright.pipeline.packing.planned import planned_in, require_generated
from tilewright.pipeline.packing.unpacking import unpack
from tilewright.pipeline.packing.variants import other_block_sizes
from tilewright.pipeline.prepare.run import Options, Resources, plan_run
from tilewright.pipeline.prepare.start import begin
from tilewright.records.gpu_benchmark import BenchmarkFiles, PackedMeasurement
from tilewright.records.layout import TargetFiles
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.records.tables import read_table
from tilewright.tune.formats.recorded import read_results
from tilewright.tune.gpu_benchmark.pack import read_pack

ABSENT = ("cantera", "clang", "highspy", "islpy", "pulp", "pydantic", "snakemake")
TARGET = "cuda:sm_90"
STAGES = {"parse": "", "reference": "", "plan": TARGET, "generate": TARGET}
KERNELS = {
    "matvec": {
        "source": "matvec.cu",
        "scalars": {"M": 48, "N": 64},
        "launch": {"threads": ["M"], "block": [48]},
        "arrays": {
            "A": {"shape": ["M", "N"]},
            "x": {"shape": ["N"], "file": "x.npy"},
            "y": {"shape": ["M"]},
        },
        "planner": "greedy",
    },
    "viscosity": {"mechanism": "h2o2.yaml", "quantity": "viscosity", "scalars": {"N": 96}},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    pytest.importorskip("cantera")
    project = Project(tmp_path_factory.mktemp("project"))
    shutil.copy(ROOT / "benchmarks/workloads/matvec.cu", project.folder)
    np.save(project.folder / "x.npy", np.linspace(1, 2, 64, dtype=np.float32))
    project.configure(KERNELS, targets=[TARGET], sharing={"pair": {"kernels": [*KERNELS]}})
    run = plan_run(Options(project.folder / "config.yaml", project.results), Resources(cores=1))
    begin(run)
    Task("probe", Job(run.workspace, target=TARGET)).run()
    for kernel in KERNELS:  # Snakemake's jobs would take twice as long.
        for stage, target in STAGES.items():
            Task(stage, Job(run.workspace, kernel, target)).run()
    return project


def test_a_pack_needs_neither_the_planners_packages_nor_the_project(gpu_double, project, tmp_path):
    pack, output = tmp_path / "a pack", BenchmarkFiles(tmp_path / "out")
    packing = project.run("results", "--out", pack, "--budget", 3, module=("tilewright", "pack"))
    assert packing.status == 0, packing.output
    for package in ABSENT:
        (tmp_path / f"{package}.py").write_text("raise ImportError('not on this machine')")
    path = os.pathsep.join(map(str, [tmp_path, DOUBLE]))
    times = json.dumps({"_tuned": 100, "": 400})
    away = project.folder.rename(tmp_path / "away")
    try:
        done = subprocess.run(
            [sys.executable, pack, "smoke", "measure", "--out", output.folder, "--jobs", "1"],
            env=os.environ | {"PYTHONPATH": path, "CUPY_DOUBLE_MS": times},
            capture_output=True,
            text=True,
        )
    finally:
        away.rename(project.folder)

    assert done.returncode == 0, done.stdout + done.stderr
    matvec, viscosity = {row.kernel: row for row in output.kernels.read()}.values()
    for row in matvec, viscosity:
        assert (row.rejected, row.speedup) == (0, pytest.approx(4))
    assert (matvec.warps_speedup, viscosity.warps_speedup) == (None, pytest.approx(1))
    assert matvec.of_copy > 0
    assert [group.name for group in read_pack(pack).groups] == ["pair"]
    recipes = [row.recipe for row in read_table(output.table, PackedMeasurement) if row.median_ms]
    assert any("SpecialiseWarps" in recipe for recipe in recipes)
    assert len(read_table(output.table, Measurement)) == len(output.measurements.read())
    assert sum(path.is_file() for path in output.folder.rglob("*")) == 4
    assert not (pack / "tilewright/plan").exists()

    _, table = unpack(output, tmp_path / "measured")
    planned = read_table(TargetFiles(project.results, "viscosity", TARGET).variants, VariantRow)
    timed = [(row.recipe, tried.median_ms) for row, tried in read_results(table)["CuPy double"]]
    assert (planned[1].recipe, pytest.approx(100)) in timed
    with pytest.raises(ConfigError, match="is from a run"):
        unpack(output, project.results)


def test_what_can_not_be_packed_is_named(project, tmp_path):
    with pytest.raises(ConfigError, match="is not a results folder"):
        planned_in(tmp_path, None, ())
    with pytest.raises(ConfigError, match="no variants for `cuda:sm_80`"):
        planned_in(project.results, "cuda:sm_80", ())
    with pytest.raises(ConfigError, match="neither empty nor a pack"):
        require_own_folder(project.folder)
    (job,) = planned_in(project.results, None, ["matvec"]).jobs
    text = (project.folder / "matvec.cu").read_text()
    project.write("matvec.cu", text + "// edited")
    try:
        with pytest.raises(KernelError, match=r"matvec\.cu has changed since it was planned"):
            require_generated(job)
    finally:
        project.write("matvec.cu", text)


def test_other_block_sizes_launch_the_same_threads():
    problem = Problem(mirror(), {}, {}, Launch((8, 3, 1), (16, 16, 1)))
    assert list(other_block_sizes(None, problem)) == []
    free = replace(problem, kernel=replace(mirror(), buffers=(), body=()))
    names = [candidate.name for candidate in other_block_sizes(None, free)]
    assert names == ["original-32x8x1", "original-128x2x1"]

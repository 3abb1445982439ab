"""The stages need a workspace, and neither Snakemake nor a current folder."""

import sys

import numpy as np
import tilewright
from project import SCALE, Project, entry
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.supervise import Task
from tilewright.pipeline.prepare.run import Options, Resources, plan_run
from tilewright.pipeline.prepare.start import begin


def tune(config, results, kernel, target):
    run = plan_run(Options(config, results), Resources(cores=1))
    begin(run)
    Task("probe", Job(run.workspace, target=target)).run()
    for stage in ("parse", "reference"):
        Task(stage, Job(run.workspace, kernel)).run()
    for stage in ("plan", "generate", "propose", "benchmark", "select"):
        Task(stage, Job(run.workspace, kernel, target)).run()
    for stage in ("summarise", "report"):
        Task(stage, Job(run.workspace)).run()


def test_the_stages_tune_a_kernel_from_any_folder_without_snakemake(tmp_path, monkeypatch):
    project, elsewhere = Project(tmp_path / "project"), tmp_path / "elsewhere"
    project.write("scale.cu", SCALE)
    project.configure({"scale": entry("scale.cu", define={"FACTOR": 3})}, budget=2)
    elsewhere.mkdir()
    monkeypatch.chdir(elsewhere)
    with monkeypatch.context() as patch:
        patch.delattr("os.chdir")
        for name in {"snakemake", *(name for name in sys.modules if name.startswith("snakemake"))}:
            patch.setitem(sys.modules, name, None)
        tune(project.folder / "config.yaml", project.results, "scale", "cpu")

    x, y = np.random.default_rng(0).random(777, np.float32), np.zeros(777, np.float32)
    tilewright.load(project.results, "scale")(x, y, 777)
    np.testing.assert_array_equal(y, 3 * x)
    assert project.summary()["scale", "cpu"]["status"] == "measured"
    assert len(project.summary()["scale", "cpu"]["size_times"]) == 7
    assert not list(elsewhere.iterdir())
    files = (path for path in project.results.rglob("*") if path.is_file())
    assert not [path for path in files if bytes(tmp_path) in path.read_bytes()]

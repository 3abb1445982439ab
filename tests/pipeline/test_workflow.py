"""The workflow as Snakemake's users meet it."""

import pytest
from project import ROOT, SCALE, Project, entry

OUTER = """
module tilewright:
    snakefile: "{snakefile}"
    config: {{"file": "config.yaml"}}
    prefix: "results"

use rule * from tilewright as tilewright_*

rule mine:
    input: "results/summary.parquet"
    output: "copy.parquet"
    shell: "cp {{input}} {{output}}"
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write("scale.cu", SCALE)
    project.configure({"scale": entry("scale.cu", define={"FACTOR": 2})})
    return project


def test_it_passes_the_linter(project):
    arguments = "--snakefile", ROOT / "Snakefile", "--configfile", "config.yaml", "--lint"
    run = project.run(*arguments, module=["snakemake"])
    assert (run.status, project.results.exists()) == (0, False), run.output


def test_it_is_a_module_of_another_workflow_and_appears_in_snakemakes_report(project):
    project.write("Snakefile", OUTER.format(snakefile=ROOT / "Snakefile"))
    run = project.run("copy.parquet", "--dry-run", module=["snakemake"])
    assert ("tilewright_select" in run.output, project.results.exists()) == (True, False), (
        run.output
    )
    run = project.run("copy.parquet", "--cores", 1, module=["snakemake"])
    assert run.status == 0, run.output
    assert project.table("../copy.parquet")[0]["status"] == "measured"
    assert not (project.folder / ".work").exists()

    run = project.run("copy.parquet", "--report", "provenance.html", module=["snakemake"])
    assert run.status == 0, run.output
    assert "tilewright_benchmark" in (project.folder / "provenance.html").read_text()


TELLING_OF_TIMERS = """
import threading
from tilewright.cli import main
start = threading.Timer.start
threading.Timer.start = lambda timer: print("a timer", flush=True) or start(timer)
main()
"""


@pytest.mark.parametrize("limit", [[], ["--max-jobs-per-timespan", "50/1s"]])
def test_the_scheduler_sleeps_while_jobs_run_unless_their_rate_is_limited(tmp_path, limit):
    project = Project(tmp_path)
    project.write("scale.cu", SCALE)
    project.write("telling.py", TELLING_OF_TIMERS)
    project.configure({"scale": entry("scale.cu", define={"FACTOR": 2})}, targets=["cpu"])
    run = project.run("--", *limit, "--until", "parse", module=("telling", "run"))
    assert (run.status, "a timer" in run.output) == (0, bool(limit)), run.output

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

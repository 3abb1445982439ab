"""Fails when the installed Snakemake changes anything that `pipeline/workflow/` relies on."""

import inspect
import json
import re

import pytest
from project import ROOT, SCALE, TELLING_OF_TIMERS, Project, entry
from snakemake.cli import get_argument_parser
from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.scheduling import job_scheduler
from tilewright.pipeline.workflow import command, snakefile

# Setting an attribute that is gone would pass in silence, so each is read first.
# The `run:` block gets a Snakemake of its own, as a job on a cluster's node does.
SNAKEFILE = """
import json
from tilewright.pipeline.workflow.snakefile import start, stop_polling

workflow.overwrite_workdir, workflow.config_settings.config_args
RUN, WORKSPACE, WORK = start(workflow, config)

workdir: WORKSPACE.writable

onstart:
    assert workflow.scheduler.job_rate_limiter
    stop_polling(workflow)

rule probe:
    output: "seen.json"
    run:
        seen = [list(config), workflow.is_main_process, RUN.kernels]
        Path(output[0]).write_text(json.dumps(seen))
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write("scale.cu", SCALE)
    project.write("Snakefile", SNAKEFILE)
    project.write("sitecustomize.py", TELLING_OF_TIMERS)
    project.configure({"scale": entry("scale.cu")})
    return project


def run_snakemake(project, *arguments):
    usual = "--cores", 1, "--directory", project.folder, "--config", "file=config.yaml"
    run = project.run(*usual, *arguments, module=["snakemake"], PYTHONPATH=project.folder)
    assert run.status == 0, run.output
    return run.output


def test_a_job_finds_the_run_in_the_results_folder_while_the_scheduler_sleeps(project):
    asked = "--default-resources=disk_mb=7", "--set-resources=probe:gpu=2", "--set-threads=probe=3"
    output = run_snakemake(project, *asked)
    seen = json.loads((project.results / "seen.json").read_text())
    assert seen == [[snakefile.BEGUN], False, ["scale"]]
    assert not [line for line in ("a timer", "Select jobs", "Execute") if line in output]
    request = json.loads((project.results / ".work/targets/cpu/machine.json").read_text())
    assert request["resources"].items() >= {"disk_mb": "7", "gpu": "2", "threads": "3"}.items()
    assert all((project.results / folder).is_dir() for folder in snakefile.STATE)
    assert list((project.results / snakefile.STATE[0]).iterdir())


def test_a_users_own_limit_on_the_rate_of_jobs_stays(project):
    assert "a timer" in run_snakemake(project, "--max-jobs-per-timespan", "50/1s")


@pytest.mark.parametrize("option", ["--dry-run", "--executor=dryrun"])
def test_a_dry_run_is_known_while_the_snakefile_is_read(project, option):
    assert "rule probe" in run_snakemake(project, option)
    assert not project.results.exists()


def test_the_options_and_messages_that_we_look_for_exist():
    parser = get_argument_parser()
    assert set(snakefile.QUERIES) <= set(parser._option_string_actions)
    assert parser.get_default("max_jobs_per_timespan") == f"{snakefile.DEFAULT_JOBS_A_SECOND}/1s"
    assert command.UP_TO_DATE in NOTHING_TO_BE_DONE_MSG
    assert all(line in inspect.getsource(job_scheduler) for line in command.INTERRUPTED)


def test_one_module_imports_snakemake():
    """import-linter sees no package but ours."""
    package, pattern = ROOT / "scripts/tilewright", re.compile(rb"(?m)^ *(from|import) snakemake")
    importers = [path for path in package.rglob("*.py") if pattern.search(path.read_bytes())]
    assert importers == [package / "pipeline/workflow/command.py"]

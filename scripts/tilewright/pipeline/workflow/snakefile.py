"""What the Snakefile calls. Only this module reads or changes Snakemake's `workflow` object."""

import atexit
import logging
import os
import socket
import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from tilewright.diagnostics import ConfigError
from tilewright.pipeline.exits import mistakes_told_plainly
from tilewright.pipeline.graph import Graph
from tilewright.pipeline.workflow import slurm
from tilewright.pipeline.workspace import WORK, Workspace
from tilewright.records.layout import summary_path
from tilewright.records.places import Places
from tilewright.workers.devices import NODE_VARIABLE

PYTHON_VARIABLE = "TILEWRIGHT_PYTHON"
BEGUN = "tilewright_results"  # the one setting of a run that the command or a login node began
STATE = (".snakemake/metadata", ".snakemake/incomplete")  # by which Snakemake decides what to run
QUERIES = (  # Snakemake's options that only tell of a workflow
    *("--lint", "--dag", "--rulegraph", "--filegraph", "--d3dag"),
    *("--summary", "-S", "--detailed-summary", "-D", "--list-changes", "--lc"),
    *("--list-input-changes", "--li", "--list-params-changes", "--lp"),
    *("--list", "--list-rules", "-l", "--list-target-rules", "--lt"),
)
DEFAULT_JOBS_A_SECOND = 100


def is_read_only(arguments: Sequence[str]) -> bool:
    """Snakemake tells a Snakefile of `--dry-run`, but not of these."""
    words = [word for argument in arguments for word in argument.split("=", 1)]
    is_dry = {("--executor", "dryrun"), ("-e", "dryrun")} & set(pairwise(words))
    return bool(is_dry) or any(argument.partition("=")[0] in QUERIES for argument in arguments)


def is_module(workflow: Any) -> bool:
    return not workflow.modifier.is_main_snakefile()


def begun_setting(workspace: Workspace) -> str:
    """Executors put settings on a shell's command line, and don't keep their quotes."""
    return f"{BEGUN}=x{os.fsencode(workspace.results).hex()}"


def start(workflow: Any, config: Mapping[str, Any]) -> tuple[Graph, Workspace, str]:
    """The run, its workspace, and the name that the rules give to `.work/`."""
    logging.getLogger("snakemake.logging").addFilter(_is_news)
    os.environ[PYTHON_VARIABLE] = sys.executable  # Snakemake keeps each job's command.
    os.environ[NODE_VARIABLE] = socket.gethostname() if workflow.remote_exec else ""
    with mistakes_told_plainly():
        if is_module(workflow):
            graph, workspace = _start_module(workflow, config)
            return graph, workspace, str(workspace.work) if workspace.scratch else WORK
        return *_start_main(workflow, config), WORK


def _start_main(workflow: Any, config: Mapping[str, Any]) -> tuple[Graph, Workspace]:
    workflow.overwrite_workdir = None  # `--directory` says where to start, and jobs run in results.
    given = workflow.config_settings
    if BEGUN in config:
        graph, workspace = _begun(Path(os.fsdecode(bytes.fromhex(config[BEGUN][1:]))))
    else:
        files = {"file": [given.configfiles[-1]]} if given.configfiles else {}
        graph, workspace = _begin(workflow, {**files, **given.config})
    for log in map(Path, workflow.logger_manager.get_logfile()):
        if workflow.is_main_process and log.is_relative_to(workspace.writable):
            atexit.register(Places(workspace.writable, workspace.writable).scrub_file, log)
    given.config_args = [begun_setting(workspace)]
    return graph, workspace


def _start_module(workflow: Any, config: Mapping[str, Any]) -> tuple[Graph, Workspace]:
    """The other workflow keeps its folder, so the module's `prefix` is the results folder."""
    prefix = workflow.modifier.path_modifier.prefix
    if not prefix or "results" in config:
        raise ConfigError("as a module, name the results folder by `prefix:`, not by `results`")
    if not workflow.is_main_process:
        return _begun(Path(prefix).resolve())
    return _begin(workflow, {**config, "results": [prefix]})


def _begun(results: Path) -> tuple[Graph, Workspace]:
    workspace = Workspace(results)
    return workspace.folder().read(Graph), workspace


def _begin(workflow: Any, settings: Mapping[str, Any]) -> tuple[Graph, Workspace]:
    # Imported here, as a cluster's nodes read the Snakefile for every job.
    from tilewright.pipeline.prepare.run import Resources, plan_run
    from tilewright.pipeline.prepare.start import begin, begin_dry_run
    from tilewright.pipeline.workflow.settings import options_of

    given = workflow.resource_settings
    asked = dict((given.default_resources or {}).items())
    asked |= dict(given.overwrite_resources.get("probe", {}).items())
    if "probe" in given.overwrite_threads:
        asked["threads"] = given.overwrite_threads["probe"]
    probe = {name: str(getattr(value, "raw", value)) for name, value in asked.items()}
    run = plan_run(options_of(settings), Resources(given.cores or 1, given.nodes, probe))
    if not (workflow.output_settings.dryrun or is_read_only(sys.argv)):
        begin(run)
        return run.graph, run.workspace
    copy, has_changed = begin_dry_run(run, STATE)
    # Another workflow names the real summary, and Snakemake reruns a job whose inputs moved.
    return run.graph, copy if has_changed or not is_module(workflow) else run.workspace


def stop_polling(workflow: Any) -> None:
    """Lifts Snakemake's default limit on the rate of jobs, which no run comes near.

    Under any limit, each job that ends leaves a timer that wakes the scheduler every second for
    good. A few hundred of those take a fifth of a core, and spoil the times of kernels.
    """
    limit = workflow.scheduler.job_rate_limiter
    if limit and limit.max_jobs >= DEFAULT_JOBS_A_SECOND * limit.timespan:
        workflow.scheduler.job_rate_limiter = None


def mend_executor(workflow: Any) -> None:
    slurm.mend(workflow.scheduler._executor)


def finish(graph: Graph, workspace: Workspace) -> None:
    """Prints the results. If a kernel failed, exits with 1, or with 2 for a wrong config entry."""
    from tilewright.report.terminal import print_summary

    if summary_path(workspace.results).exists():  # It doesn't after `--until generate`.
        with mistakes_told_plainly():
            print_summary(workspace.results)
    folders = [workspace.folder(*pair) for pair in {*graph.pairs, *graph.ir_pairs}]
    folders += [workspace.folder(target=t, group=g) for g in graph.groups for t in graph.targets]
    if failures := [failure for folder in folders for failure in folder.failures().values()]:
        sys.exit(2 if any(failure.in_config for failure in failures) else 1)


def _is_news(record: logging.LogRecord) -> bool:
    """Snakemake prints these two lines for every job, however quiet it is told to be."""
    return not str(record.msg).startswith(("Select jobs to execute", "Execute "))

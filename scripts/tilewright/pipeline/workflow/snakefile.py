"""The start and end of a run, for the Snakefile and for `tilewright run`."""

import atexit
import logging
import os
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from tilewright.diagnostics import ConfigError, ToolError
from tilewright.pipeline.exits import mistakes_told_plainly
from tilewright.pipeline.graph import Graph, read_graph, write_graph
from tilewright.pipeline.prepare.dry_run import copy_of_state, only_looks, time_stamps
from tilewright.pipeline.workspace import WORK, scrub_log
from tilewright.records.files import InTheWay
from tilewright.records.layout import summary_path
from tilewright.records.places import Places
from tilewright.shortages import no_room_in
from tilewright.workers.devices import NODE_VARIABLE

if TYPE_CHECKING:
    from tilewright.pipeline.prepare.run import Means, Run

PYTHON_VARIABLE = "TILEWRIGHT_PYTHON"

_OURS = WORK / "tilewright"  # tells it from a `.work` of the user's
_OURS_IN_FORMAT_1 = ("code.json", "origin.json")
_BEGUN = "tilewright_results"  # the one setting of a job on a node
_DEFAULT_JOBS_A_SECOND = 100

_locks: dict[Path, FileLock] = {}  # held until this process ends, however it ends
_begun: list[Graph] = []


def take(run: "Run") -> None:
    """Keeps other runs out of the results folder."""
    results = run.results
    if results in _locks:
        return
    lock = FileLock(results / WORK / "lock")
    with _writing_to(results):
        _examine(run)
        (results / WORK).mkdir(parents=True, exist_ok=True)
        (results / _OURS).touch()
        lock.acquire(blocking=False)
    _locks[results] = lock


def _examine(run: "Run") -> None:
    """Refuses a folder that the run could not use without harm, and writes nothing."""
    from tilewright.pipeline.prepare.repair import refuse_what_is_in_the_way
    from tilewright.records.tables import refuse_newer

    work = run.results / WORK
    is_ours = (run.results / _OURS).exists() or all((work / n).exists() for n in _OURS_IN_FORMAT_1)
    if work.is_dir() and not is_ours and any(work.iterdir()):
        raise InTheWay(work)
    refuse_newer(summary_path(run.results))
    refuse_what_is_in_the_way(run)


def begin(run: "Run") -> Graph:
    """Takes the results folder, and marks what must run again."""
    from tilewright.pipeline.prepare.refresh import write_requests

    take(run)
    with _writing_to(run.results), chdir(run.results):
        write_requests(run, is_rehearsal=False)
        write_graph(run.graph)
    _begun.append(run.graph)
    return run.graph


def _rehearse(run: "Run", *, is_module: bool) -> Graph:
    """As `begin`, but in a copy."""
    from tilewright.pipeline.prepare.refresh import write_requests

    with _writing_to(run.results):
        _examine(run)
        copy = copy_of_state(run.results)
        before = time_stamps(copy)
        with chdir(copy):
            write_requests(run, is_rehearsal=True)
    if not is_module:
        return replace(run.graph, results=copy)
    # The other workflow names the real summary, and Snakemake reruns a job whose inputs moved.
    return run.graph if time_stamps(copy) == before else replace(run.graph, work=copy / WORK)


def _begin_or_rehearse(run: "Run", workflow: Any) -> Graph:
    if workflow.dryrun or workflow.output_settings.dryrun or only_looks(sys.argv):
        return _rehearse(run, is_module=not workflow.modifier.is_main_snakefile())
    return begin(run)


def start(workflow: Any, config: Mapping[str, Any]) -> Graph:
    """The Snakefile's run: one that has begun, in this process or on a login node, or a new one."""
    logging.getLogger("snakemake.logging").addFilter(_is_news)
    os.environ[PYTHON_VARIABLE] = sys.executable  # Snakemake keeps each job's command.
    os.environ[NODE_VARIABLE] = socket.gethostname() if workflow.remote_exec else ""
    if not workflow.modifier.is_main_snakefile():
        with mistakes_told_plainly():
            return _start_module(workflow, config)
    workflow.overwrite_workdir = None  # `--directory` says where to start, and jobs run in results.
    given = workflow.config_settings
    if not workflow.is_main_process:
        return read_graph(Path(os.fsdecode(bytes.fromhex(given.config[_BEGUN][1:]))))
    from tilewright.pipeline.prepare.run import plan_run

    with mistakes_told_plainly():
        files = [Path(file) for file in given.configfiles]
        if _begun:
            graph = _begun[-1]
        else:
            graph = _begin_or_rehearse(plan_run(given.config, files, _means(workflow)), workflow)
    for log in map(Path, workflow.logger_manager.get_logfile()):
        if log.is_relative_to(graph.results):
            atexit.register(scrub_log, log, Places(graph.results, graph.results))
    # Executors put settings on a shell's command line, and don't keep their quotes.
    given.config_args = [f"{_BEGUN}=x{os.fsencode(graph.results).hex()}"]
    return graph


def _start_module(workflow: Any, config: Mapping[str, Any]) -> Graph:
    """The other workflow keeps its folder, so the module's `prefix` is the results folder."""
    from tilewright.pipeline.prepare.run import plan_run

    workflow.overwrite_workdir = workflow.overwrite_workdir or Path.cwd()  # voids our `workdir:`
    prefix = workflow.modifier.path_modifier.prefix
    if not prefix or "results" in config:
        raise ConfigError("as a module, name the results folder by `prefix:`, not by `results`")
    if not workflow.is_main_process:
        return read_graph(Path(prefix).absolute())
    run = plan_run({**config, "results": [prefix]}, [], _means(workflow))
    return _begin_or_rehearse(run, workflow)


def _means(workflow: Any) -> "Means":
    from tilewright.pipeline.prepare.run import Means

    resources = workflow.resource_settings
    asked = dict((resources.default_resources or {}).items())
    asked |= dict(resources.overwrite_resources.get("probe", {}).items())
    if "probe" in resources.overwrite_threads:
        asked["threads"] = resources.overwrite_threads["probe"]
    probe = {name: str(getattr(value, "raw", value)) for name, value in asked.items()}
    return Means(resources.cores or 1, resources.nodes, probe)


def stop_polling(workflow: Any) -> None:
    """Lifts Snakemake's default limit on the rate of jobs, which no run comes near.

    Under any limit, each job that ends leaves a timer that wakes the scheduler every second for
    good. A few hundred of those take a fifth of a core, and spoil the times of kernels.
    """
    limit = workflow.scheduler.job_rate_limiter
    if limit and limit.max_jobs >= _DEFAULT_JOBS_A_SECOND * limit.timespan:
        workflow.scheduler.job_rate_limiter = None


def finish(graph: Graph) -> None:
    """Prints the table of results, and ends the process if a kernel failed."""
    from tilewright.report.terminal import print_summary

    if summary_path(graph.results).exists():  # It doesn't after `--until generate`.
        with mistakes_told_plainly():
            print_summary(graph.results)
    if status := graph.exit_status():
        sys.exit(status)


def _is_news(record: logging.LogRecord) -> bool:
    """Snakemake prints these two lines for every job, however quiet it is told to be."""
    return not str(record.msg).startswith(("Select jobs to execute", "Execute "))


@contextmanager
def _writing_to(results: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise ConfigError(
            f"another run is using the results folder {results}",
            hint="Wait for it to end, or give this run another folder.",
        ) from None
    except OSError as error:
        cause = no_room_in(str(error)) or error.strerror
        raise ToolError(f"results can't be written to {results}: {cause}") from None

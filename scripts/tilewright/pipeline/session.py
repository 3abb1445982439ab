"""The start and end of a run, for the Snakefile and for `tilewright run`."""

import logging
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tilewright.diagnostics import ConfigError, ToolError, UserError
from tilewright.pipeline.requests import write_requests
from tilewright.pipeline.run import Run, plan_run
from tilewright.pipeline.workspace import WORK
from tilewright.records.layout import summary_path

_held: list[tuple[Run, FileLock]] = []  # until this process ends, however it ends


def begin(run: Run) -> None:
    """Takes the results folder, and marks what must run again."""
    lock = FileLock(run.results / WORK / "lock")
    try:
        (run.results / WORK).mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
        with chdir(run.results):
            write_requests(run)
    except Timeout:
        raise ConfigError(
            f"another run is using the results folder {run.results}",
            hint="Wait for it to end, or give this run another folder.",
        ) from None
    except OSError as error:
        raise ToolError(f"results can't be written to {run.results}: {error.strerror}") from None
    _held.append((run, lock))


def start(workflow: Any) -> Run:
    """The Snakefile's run: the one that `tilewright run` began, or else a new one."""
    workflow.overwrite_workdir = None  # `--directory` says where to start, and jobs run in results.
    logging.getLogger("snakemake.logging").addFilter(_is_news)
    if _held:
        return _held[-1][0]
    given, cores = workflow.config_settings, workflow.resource_settings.cores or 1
    with _mistakes_told_plainly():
        run = plan_run(given.config, [Path(file) for file in given.configfiles], cores)
        if workflow.is_main_process:  # A cluster's nodes read the Snakefile too.
            begin(run)
    return run


def finish(run: Run) -> None:
    """Prints the table of results, and ends the process if a kernel failed."""
    from tilewright.report.terminal import print_summary

    if summary_path(run.results).exists():  # It doesn't after `--until generate`.
        with _mistakes_told_plainly():
            print_summary(run.results)
    if status := run.exit_status():
        sys.exit(status)


def _is_news(record: logging.LogRecord) -> bool:
    """Snakemake prints these two lines for every job, however quiet it is told to be."""
    return not str(record.msg).startswith(("Select jobs to execute", "Execute "))


@contextmanager
def _mistakes_told_plainly() -> Iterator[None]:
    """Snakemake would wrap the error in a traceback."""
    try:
        yield
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)

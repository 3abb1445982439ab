"""Starts the Snakefile in this process, from any folder, through Snakemake's command line."""

import os
import sys
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

from tilewright.diagnostics import ConfigError
from tilewright.pipeline.fingerprints import PACKAGE
from tilewright.pipeline.prepare.run import Options, Resources, plan_run
from tilewright.pipeline.prepare.start import begin, lock_results, scratch_folder
from tilewright.pipeline.workflow.settings import settings_of
from tilewright.pipeline.workflow.snakefile import begun_setting, finish, is_read_only
from tilewright.shortages import no_room_at, no_room_in
from tilewright.workers.cores import granted_cores

UP_TO_DATE = "Nothing to be done"  # this and the next are words of Snakemake's log
INTERRUPTED = ("Terminating processes on user request", "Will exit after")
_LOG_LINES_SHOWN = 25


def run_workflow(options: Options, cores: int | None, profile: str | None, extra: list[str]) -> Any:
    """The exit status. `extra` are more arguments for Snakemake."""
    available, passed_on = granted_cores(), [*_profile_arguments(profile), *extra]
    given = _parsed(passed_on)
    on_cluster = given and given.executor not in (None, "local", "dryrun", "touch")
    slots = given.jobs or 1 if on_cluster else None
    run = plan_run(options, Resources(min(cores or available, available), slots))
    is_dry = bool(given and (given.dryrun or is_read_only(passed_on)))
    if not is_dry:
        lock_results(run)
    arguments = [
        *("--snakefile", str(_workflow_root() / "Snakefile")),
        *("--workflow-profile", str(_workflow_root() / "profiles" / "default")),
        *("--directory", str(scratch_folder() if is_dry else run.workspace.results)),
        *("--quiet", "host"),
    ]
    if granted := cores if slots else run.resources.cores:  # Nodes may have more than are here.
        arguments += ["--cores", str(granted)]
    # These may change what jobs are given, so the Snakefile begins the run.
    if passed_on or slots or is_dry:
        return _snakemake(["--config", *settings_of(run), *arguments, *passed_on])
    begin(run)
    with redirect_stderr(StringIO()) as log:
        status = _snakemake(["--config", begun_setting(run.workspace), *arguments])
    if status:
        return _stopped(log.getvalue(), run.workspace.results)
    if UP_TO_DATE in log.getvalue():
        print("Nothing to be done: the results are up to date.")
    finish(run.graph, run.workspace)
    return 0


def _profile_arguments(profile: str | None) -> list[str]:
    """A folder of the user's goes before one of ours with that name."""
    if profile is None:
        return []
    ours = _workflow_root() / "profiles" / profile
    return ["--profile", str(ours) if ours.is_dir() and not Path(profile).exists() else profile]


def _parsed(arguments: list[str]) -> Any:
    """As Snakemake reads the arguments and any profile. None where there is neither."""
    if not arguments and not os.environ.get("SNAKEMAKE_PROFILE"):
        return None
    from snakemake.cli import parse_args

    try:
        with redirect_stderr(StringIO()) as complaint:
            _, given = parse_args([*arguments, "--workflow-profile", "none"])
    except SystemExit as end:
        if not end.code:  # --help
            raise
        cause = complaint.getvalue().strip().rpartition("rror: ")[2]
        hint = "Slurm needs: pip install 'tilewright[slurm]'" if "slurm" in cause else ""
        raise ConfigError(f"Snakemake refuses its arguments: {cause}", hint=hint) from None
    return given


def _workflow_root() -> Path:
    """A wheel carries the workflow inside the package. A clone has it at its top."""
    return PACKAGE / "_workflow" if (PACKAGE / "_workflow").exists() else PACKAGE.parents[1]


def _snakemake(arguments: list[str]) -> Any:
    """In this process, so that killing `tilewright` ends the run and frees the results folder."""
    from snakemake.cli import main

    try:
        main(arguments)
    except SystemExit as end:
        return end.code


def _stopped(log: str, results: Path) -> int:
    """Ctrl-C, SIGTERM, or a job that could not even record its failure."""
    if any(line in log for line in INTERRUPTED):
        print("Interrupted. The same command resumes.", file=sys.stderr)
        return 130
    if full := no_room_in(log) or no_room_at(results):
        print(f"error: {full}", file=sys.stderr)
        return 1
    print(*log.splitlines()[-_LOG_LINES_SHOWN:], sep="\n", file=sys.stderr)
    print(f"The run stopped early. Paths above are within {results}.", file=sys.stderr)
    return 1

"""`tilewright run`: starts the Snakefile, from any folder."""

import json
import os
import sys
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from tilewright.diagnostics import ConfigError
from tilewright.shortages import no_room_at, no_room_in

_PASSED_ON = "tilewright.snakemake_arguments"
_LOG_LINES_SHOWN = 25


class RunCommand(TyperCommand):
    """Sets aside what follows `--`, whose first word would be taken for a missing CONFIG."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_PASSED_ON] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


def run(
    context: typer.Context,
    config: Annotated[
        Path | None,
        typer.Argument(
            metavar="[CONFIG]", help="[default: config/config.yaml, or else config.yaml]"
        ),
    ] = None,
    results: Annotated[Path, typer.Option(metavar="DIR", help="The folder for results.")] = Path(
        "results"
    ),
    cores: Annotated[int | None, typer.Option(min=1, metavar="N", help="[default: all]")] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="T", help="cpu, cuda, cuda:sm_NN or dsp. May be repeated."),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="KERNEL", help="A kernel. May be repeated.")
    ] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="N", help="The most variants per kernel and target.")
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(metavar="P", help="Run on a cluster: slurm, or a Snakemake profile's folder."),
    ] = None,
) -> None:
    """Tune the kernels of a config. Arguments after -- go to Snakemake.

    Exits with 0 if every kernel finished, 1 if one failed, and 2 for a wrong config or call.
    """
    from tilewright.pipeline.prepare.dry_run import only_looks, scratch_folder
    from tilewright.pipeline.prepare.run import Means, plan_run
    from tilewright.pipeline.workflow.snakefile import begin, finish, take
    from tilewright.workers.cores import granted_cores

    available = granted_cores()
    settings = {"file": [str(config or _default_config())], "results": [str(results)]}
    chosen = {"targets": target, "only": only, "budget": None if budget is None else [budget]}
    settings |= {key: value for key, value in chosen.items() if value}
    passed_on = [*_profile_arguments(profile), *context.meta[_PASSED_ON]]
    given = _parsed(passed_on)
    on_cluster = given and given.executor not in (None, "local", "dryrun", "touch")
    slots = given.jobs or 1 if on_cluster else None
    planned = plan_run(settings, [], Means(min(cores or available, available), slots))
    is_dry = bool(given and (given.dryrun or given.executor == "dryrun" or only_looks(passed_on)))
    if not is_dry:
        take(planned)
    settings |= {"file": [str(planned.config_file)], "results": [str(planned.results)]}
    settings |= {"targets": list(planned.targets)}
    arguments = [
        "--config",
        *(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()),
        *("--snakefile", str(_workflow_root() / "Snakefile")),
        *("--workflow-profile", str(_workflow_root() / "profiles" / "default")),
        *("--directory", str(scratch_folder() if is_dry else planned.results)),
        *("--quiet", "host"),
    ]
    if granted := cores if slots else planned.means.cores:  # Nodes may have more than are here.
        arguments += ["--cores", str(granted)]
    if (
        passed_on or slots or is_dry
    ):  # They may change what jobs are given, so the Snakefile begins the run.
        raise typer.Exit(_snakemake([*arguments, *passed_on]))
    graph = begin(planned)
    with redirect_stderr(StringIO()) as log:
        status = _snakemake([*arguments, "--no-hooks"])
    if status:
        raise _stopped(log.getvalue(), planned.results)
    if "Nothing to be done" in log.getvalue():
        print("Nothing to be done: the results are up to date.")
    finish(graph)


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


def _default_config() -> Path:
    for path in (Path("config/config.yaml"), Path("config.yaml")):
        if path.exists():
            return path
    raise ConfigError(
        "no config was given, and there is no config/config.yaml or config.yaml here",
        hint="`tilewright init FILE` prints one for the kernels in FILE.",
    )


def _workflow_root() -> Path:
    """A wheel carries the workflow inside the package. A clone has it at its top."""
    package = Path(__file__).parents[1]
    return package / "_workflow" if (package / "_workflow").exists() else package.parents[1]


def _snakemake(arguments: list[str]) -> Any:
    """In this process, so that killing `tilewright` ends the run and frees the results folder."""
    from snakemake.cli import main

    try:
        main(arguments)
    except SystemExit as end:
        return end.code


def _stopped(log: str, results: Path) -> typer.Exit:
    """Ctrl-C, SIGTERM, or a job that could not even record its failure."""
    if "Terminating processes on user request" in log or "Will exit after" in log:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        return typer.Exit(130)
    if full := no_room_in(log) or no_room_at(results):
        print(f"error: {full}", file=sys.stderr)
        return typer.Exit(1)
    print(*log.splitlines()[-_LOG_LINES_SHOWN:], sep="\n", file=sys.stderr)
    print(f"The run stopped early. Paths above are within {results}.", file=sys.stderr)
    return typer.Exit(1)

"""`tilewright run`: starts the Snakefile, from any folder."""

import json
import sys
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from tilewright.diagnostics import ConfigError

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
) -> None:
    """Tune the kernels of a config. Arguments after -- go to Snakemake.

    Exits with 0 if every kernel finished, 1 if one failed, and 2 for a wrong config or call.
    """
    from tilewright.pipeline.run import plan_run
    from tilewright.pipeline.session import begin, finish
    from tilewright.targets.cpu import granted_cores

    available = granted_cores()
    settings = {"file": [str(config or _default_config())], "results": [str(results)]}
    chosen = {"targets": target, "only": only, "budget": None if budget is None else [budget]}
    settings |= {key: value for key, value in chosen.items() if value}
    planned = plan_run(settings, [], min(cores or available, available))
    begin(planned)
    settings |= {"file": [str(planned.config_file)], "results": [str(planned.results)]}
    arguments = [
        "--config",
        *(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()),
        *("--snakefile", str(_workflow_root() / "Snakefile")),
        *("--workflow-profile", str(_workflow_root() / "profiles" / "default")),
        *("--directory", str(planned.results)),
        *("--quiet", "host"),
        *("--cores", str(planned.cores)),
    ]
    if passed_on := context.meta[_PASSED_ON]:
        raise typer.Exit(_snakemake([*arguments, *passed_on]))
    with redirect_stderr(StringIO()) as log:
        status = _snakemake([*arguments, "--no-hooks"])
    if status:
        raise _stopped(log.getvalue(), planned.results)
    if "Nothing to be done" in log.getvalue():
        print("Nothing to be done: the results are up to date.")
    finish(planned)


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
    print(*log.splitlines()[-_LOG_LINES_SHOWN:], sep="\n", file=sys.stderr)
    print(f"The run stopped early. Paths above are within {results}.", file=sys.stderr)
    return typer.Exit(1)

"""`tilewright run`: starts the Snakefile, from any folder."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from tilewright.diagnostics import ConfigError

_PASSED_ON = "tilewright.snakemake_arguments"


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
    from tilewright.pipeline.prepare.run import Options
    from tilewright.pipeline.workflow.command import run_workflow

    options = Options(config or _default_config(), results, target or (), only or (), budget)
    raise typer.Exit(run_workflow(options, cores, profile, context.meta[_PASSED_ON]))


def _default_config() -> Path:
    for path in (Path("config/config.yaml"), Path("config.yaml")):
        if path.exists():
            return path
    raise ConfigError(
        "no config was given, and there is no config/config.yaml or config.yaml here",
        hint="`tilewright init FILE` prints one for the kernels in FILE.",
    )

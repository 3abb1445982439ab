"""`tilewright calibrate`: the GPU cost model against recorded runs."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from tilewright.diagnostics import ConfigError

_FILES = "Each config or T1 file, followed by its Kernel Tuner caches, T4 files or measurements."
_TITLES = {
    "given": "With the constants as they are:",
    "fitted": "Fitted to all these cases:",
    "kernel": "Each fitted to the other kernels:",
    "device": "Each fitted to the other GPUs:",
    "both": "Each fitted to the other kernels on the other GPUs:",
}


class HoldOut(StrEnum):
    KERNEL = "kernel"
    DEVICE = "device"
    BOTH = "both"


def _option(metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, **limits)


def calibrate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=_FILES)],
    settings: Annotated[int, _option("N", "Runs to draw from each recording.", min=3)] = 100,
    seed: Annotated[int, _option("N", "Decides which are drawn.")] = 0,
    where: Annotated[
        list[str] | None, _option("NAME=VALUE", "Only runs with this value. May be repeated.")
    ] = None,
    kernel: Annotated[str | None, _option("NAME", "Which kernel, if a config has several.")] = None,
    device: Annotated[str | None, _option("GPU", "For recordings that name no known GPU.")] = None,
    constants: Annotated[Path | None, _option("FILE", "Constants to use or to refine.")] = None,
    fit: Annotated[Path | None, _option("FILE", "Fit the constants, and save them here.")] = None,
    afresh: Annotated[
        bool, typer.Option("--afresh", help="Fit without starting from any earlier fit.")
    ] = False,
    hold_out: Annotated[
        list[HoldOut] | None,
        typer.Option(case_sensitive=False, help="Judge each case by a fit to the others."),
    ] = None,
    cache: Annotated[Path | None, _option("FOLDER", "Keep compilations for another call.")] = None,
    cores: Annotated[int | None, _option("N", "How many compile at once.", min=1)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every run.")] = False,
) -> None:
    """Say how well the GPU cost model ranks recorded runs, and fit it to them."""
    from tilewright.calibration import fitting, verdicts
    from tilewright.calibration.cases import Selection, cases_of
    from tilewright.calibration.recordings import read_filters
    from tilewright.records.files import write_text
    from tilewright.workers.cores import allowed_cores

    if fit and (fit.suffix.lower() != ".toml" or not fit.absolute().parent.is_dir()):
        raise ConfigError(f"--fit: {fit} must end in .toml, and be in a folder that exists")
    if cache and cache.exists() and not cache.is_dir():
        raise ConfigError(f"--cache: {cache} is not a folder")
    given = fitting.starting_point(constants, afresh=afresh)
    selection = Selection(settings, seed, read_filters(where or ()), kernel, device)
    with TemporaryDirectory() as scratch:
        folder = cache.absolute() if cache else Path(scratch)
        cases = cases_of(files, selection, folder, cores or len(allowed_cores()))
    found = {"given": verdicts.judged(cases, given)}
    found |= {what.value: verdicts.held_out(cases, what) for what in hold_out or ()}
    if fit:
        given = fitting.fit(cases, given)
        found["fitted"] = verdicts.judged(cases, given)
        write_text(fit, given.as_toml())
    if as_json:
        judged = {name: [it.as_json() for it in each] for name, each in found.items()}
        print(json.dumps({"constants": asdict(given), **judged}))
    else:
        print("\n\n".join(f"{_TITLES[name]}\n{verdicts.table(it)}" for name, it in found.items()))

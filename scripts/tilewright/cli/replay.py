"""`tilewright replay` and `tilewright t4`: recorded spaces, in and out."""

import json
from enum import StrEnum
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from tilewright.diagnostics import ConfigError

Device = Annotated[
    str | None, typer.Option(metavar="MODEL", help="Whose times, if the table has several.")
]


class Strategy(StrEnum):
    SURROGATE = "surrogate"
    RANDOM = "random"
    EXHAUSTIVE = "exhaustive"


def replay(
    space: Annotated[
        Path,
        typer.Argument(
            metavar="SPACE", help="A Kernel Tuner cache, a T4 file or a measurements.parquet."
        ),
    ],
    budget: Annotated[
        int, typer.Option(min=1, metavar="N", help="Evaluations in each search.")
    ] = 100,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="How many searches to run.")] = 25,
    prior: Annotated[
        list[Path] | None,
        typer.Option(metavar="SPACE", help="A run on another device or size. May be repeated."),
    ] = None,
    strategy: Annotated[Strategy, typer.Option(case_sensitive=False)] = Strategy.SURROGATE,
    device: Device = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say how near the optimum a search of recorded times gets."""
    from tilewright.tune.formats.recorded import read_runs, read_space
    from tilewright.tune.search.priors import bears_on
    from tilewright.tune.search.replay import Replay

    points, priors = read_space(space, device), []
    choices = [point.choices for point in points]
    for path in prior or ():
        if not (runs := [run for run in read_runs(path).values() if bears_on(choices, run)]):
            raise ConfigError(f"the prior {path} has no times that vary a parameter of {space}")
        priors += runs
    search = Replay(points, priors)
    fractions = [search.fraction_of_optimum(budget, seed, strategy) for seed in range(seeds)]
    if as_json:
        found = {"configurations": len(points), "budget": budget, "fractions": fractions}
        print(json.dumps({"median_fraction_of_optimum": median(fractions), **found}))
        return
    print(
        f"{min(budget, len(points))} of {len(points)} configurations tried, with {seeds} seed(s).\n"
        f"Optimal time over best time found: median {median(fractions):.3f}, "
        f"from {min(fractions):.3f} to {max(fractions):.3f}."
    )


def t4(
    measurements: Annotated[Path, typer.Argument(help="A kernel's measurements.parquet.")],
    device: Device = None,
) -> None:
    """Print measurements in the T4 format, for other tuners."""
    from tilewright.tune.formats.t4 import to_t4

    print(json.dumps(to_t4(measurements, device), indent=1))

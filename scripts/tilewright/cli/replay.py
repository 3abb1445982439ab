"""`tilewright replay`: tries the search on a recorded space."""

import json
from pathlib import Path
from statistics import median
from typing import Annotated

import typer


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
        typer.Option(metavar="SPACE", help="The same space from another device. May be repeated."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Run the search on recorded times, and say how near the optimum it gets."""
    from tilewright.tune.recorded import read_space
    from tilewright.tune.replay import fractions_of_optimum

    points = read_space(space)
    fractions = fractions_of_optimum(points, budget, seeds, [*map(read_space, prior or ())])
    if as_json:
        found = {"configurations": len(points), "budget": budget, "fractions": fractions}
        print(json.dumps({"median_fraction_of_optimum": median(fractions), **found}))
        return
    print(
        f"{min(budget, len(points))} of {len(points)} configurations tried, with {seeds} seed(s).\n"
        f"Optimal time over best time found: median {median(fractions):.3f}, "
        f"from {min(fractions):.3f} to {max(fractions):.3f}."
    )

"""PYTHONPATH=benchmarks python -m figures TABLES OUT

TABLES is the folder that the target `all` of benchmarks/Snakefile filled.
"""

import sys
from functools import partial
from pathlib import Path

import typer
from peers.figure import draw_times
from peers.rows import Roofline, Timing
from planner.rows import Outcome
from scaling.rows import Part
from search.quality import Fractions
from sharing.ladder import Comparison
from tilewright.diagnostics import UserError
from tilewright.records.tables import read_provenance, read_table
from warps.rows import Resources

from figures.planning import draw_planners
from figures.saving import write_figure
from figures.sharing import draw_ladders
from figures.tuning import SweepPart, draw_searches, draw_sweeps
from figures.warps import draw_resources


def main(tables: Path, out: Path) -> None:
    methods, peers = tables / "methods", tables / "workloads"
    planners = [methods / f"planners-{target}" / "planners.parquet" for target in ("cpu", "cuda")]
    outcomes = [row for path in planners for row in read_table(path, Outcome)]
    write_figure(out / "planning", draw_planners, outcomes)

    (roof,) = read_table(peers / "roofline.parquet", Roofline)
    timings = read_table(peers / "times.parquet", Timing)
    origin = read_provenance(peers / "times.parquet")
    write_figure(out / "simd", partial(draw_times, roof=roof), timings, origin)

    parts = [
        SweepPart(read_provenance(path)["kernel"], part.name, part.seconds, part.is_overhead)
        for path in (methods / name / "sweep.parquet" for name in ("sweep", "sweep-tiny"))
        for part in read_table(path, Part)
    ]
    write_figure(out / "sweeps", draw_sweeps, parts)
    if (searches := methods / "search" / "quality.parquet").exists():
        write_figure(out / "search", draw_searches, read_table(searches, Fractions))

    resources = read_table(methods / "warps" / "resources.parquet", Resources)
    write_figure(out / "warps", draw_resources, resources)
    ladders = read_table(methods / "ladder" / "ladder.parquet", Comparison)
    write_figure(out / "sharing", draw_ladders, ladders)


if __name__ == "__main__":
    try:
        typer.run(main)
    except UserError as error:
        sys.exit(f"error: {error}")

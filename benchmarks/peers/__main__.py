"""The jobs of benchmarks/Snakefile."""

import os
import sys
from dataclasses import asdict, astuple
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from tilewright.backends.cpu.target import probe_cpu
from tilewright.diagnostics import UserError
from tilewright.records.tables import read_table, write_table
from tilewright.workers.cores import allowed_cores, granted_cores

from peers.rows import TITLES, TUNED, Roofline, Timing

_ROUNDS = 3  # apart in time, as a virtual machine may lose half its speed for a second

app = typer.Typer(pretty_exceptions_enable=False)


@app.command()
def roofline(
    cores: int, output: Path, seconds: Annotated[float, typer.Option(envvar="ROOF_SECONDS")] = 1
) -> None:
    from tilewright.backends.cpu.roofs import measure_roofs

    cpu = probe_cpu(_confine(cores))
    with TemporaryDirectory() as cache:
        rounds = [astuple(measure_roofs(cpu, Path(cache), seconds)) for _ in range(_ROUNDS)]
    *rates, _ = map(max, zip(*rounds, strict=True))
    write_table(output, Roofline, [Roofline(cpu.device, cpu.cores, *rates)], {})


@app.command()
def time(
    cores: int,
    output: Path,
    kernel: str,
    suite: Path,
    results: Path,
    sizes: Path | None = None,
    pocl: Path | None = None,
) -> None:
    from peers.timing import time_contenders
    from peers.workload import Workload

    # These make OpenBLAS run the kernels and block sizes of another processor.
    for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(setting, None)
    workload = Workload.of(suite, kernel, sizes)
    timings = time_contenders(workload, results, pocl, _confine(cores))
    write_table(output, Timing, timings, {})
    told = {row.contender: f"{row.ms:.2f} ms" if row.ms else row.status for row in timings}
    print(f"{kernel}:", ", ".join(f"{TITLES[name]} {text}" for name, text in told.items()))


@app.command()
def report(out: Path, roofline: Path, kernels: list[Path]) -> None:
    from figures.saving import write_figure

    from peers.figure import draw_times
    from peers.table import print_comparison

    (roof,) = read_table(roofline, Roofline)
    timings = [timing for path in kernels for timing in read_table(path, Timing)]
    write_figure(out / "times", partial(draw_times, roof=roof), timings, {"roofline": asdict(roof)})
    write_table(out / "roofline.parquet", Roofline, [roof], {})
    print_comparison(timings, roof)
    print(f"The tables and the figure are in {out}.")
    if failed := [row.kernel for row in timings if row.contender == TUNED and not row.ms]:
        for path in (roofline, *kernels):  # Snakemake keeps them after a failure.
            path.unlink()
        sys.exit(f"error: no right winner for {', '.join(failed)}")


def _confine(cores: int) -> int:
    """Every contender inherits the same cores, whatever it makes of a count of threads."""
    chosen = allowed_cores()[: min(cores, granted_cores())]
    os.sched_setaffinity(0, chosen)
    return len(chosen)


if __name__ == "__main__":
    try:
        app()
    except UserError as error:
        sys.exit(f"error: {error}")

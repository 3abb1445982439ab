"""PYTHONPATH=benchmarks python -m chemistry cpu|gpu OUT [OPTIONS]"""

import os
import statistics
import sys
from pathlib import Path
from typing import Annotated

import cantera
import pandas as pd
import typer
from printing import print_table
from tilewright.backends.host.processor import processor_model
from tilewright.diagnostics import UserError
from tilewright.records.tables import write_table
from tilewright.workers.cores import allowed_cores

from chemistry.against_cantera import CanteraTimes, time_against_cantera
from chemistry.against_threads import WarpTimes, best_of_each_kind
from chemistry.tuning import tune

GRI = Path(cantera.__file__).parent / "data" / "gri30.yaml"
GOALS = {"production_rates": 10, "viscosity": 8, "conductivity": 8, "diffusion": 8}
ON_A_GPU = ("production_rates", "viscosity", "diffusion")

Only = Annotated[list[str] | None, typer.Option(help="A quantity; all by default.")]

app = typer.Typer(pretty_exceptions_enable=False)


@app.command()
def cpu(
    out: Path,
    mechanism: Path = GRI,
    points: int = 16384,
    budget: int = 7,
    only: Only = None,
) -> None:
    """Winners against Cantera, per core and per state."""
    quantities = only or list(GOALS)
    results = tune(mechanism, quantities, points, {"targets": ["cpu"], "budget": budget}, out)
    # OpenMP reads both when the first winner is loaded.
    os.sched_setaffinity(0, allowed_cores()[:1])
    os.environ["OMP_NUM_THREADS"] = "1"
    rows = [time_against_cantera(results, mechanism, quantity, points) for quantity in quantities]
    origin = {"mechanism": mechanism.name, "device": processor_model(), "budget": budget}
    write_table(
        out / "cantera.parquet", CanteraTimes, rows, origin | {"cantera": cantera.__version__}
    )
    table = pd.DataFrame(rows)
    formats = {
        "ns a state": "{quantity}",
        "Cantera": "{cantera_ns:.0f}",
        "Its overhead": "{overhead_ns:.0f}",
        "Tilewright": "{tilewright_ns:.1f}",
        "Speed-up": "{speedup:.1f}x",
        "Goal": "{goal}x",
    }
    print_table(table.assign(goal=table.quantity.map(GOALS)), formats)
    if wrong := [row.quantity for row in rows if not row.worst_error <= 1]:
        sys.exit(f"error: the winner differs from Cantera for {', '.join(wrong)}")


@app.command()
def gpu(
    out: Path,
    mechanism: Path = GRI,
    points: int = 262144,
    budget: int = 32,
    target: str = "cuda",
    only: Only = None,
) -> None:
    """Specialised warps against one thread per point, both tuned."""
    quantities = only or ON_A_GPU
    results = tune(mechanism, quantities, points, {"targets": [target], "budget": budget}, out)
    rows = [best_of_each_kind(results, quantity, target) for quantity in quantities]
    write_table(out / "warps.parquet", WarpTimes, rows, {"mechanism": mechanism.name})
    for row in rows:
        figure = "not measured" if row.specialised else "no warp-specialised variant passed"
        if row.speedup:
            figure = f"{row.per_point_ms:.3f} ms -> {row.specialised_ms:.3f} ms, {row.speedup:.2f}x"
        print(f"{row.quantity:18}{figure}")
    if len(ratios := [row.speedup for row in rows if row.speedup]) == len(rows):
        mean = statistics.geometric_mean(ratios)
        print(f"Geometric mean {mean:.2f}x (goal 2x), best {max(ratios):.2f}x (goal 3.75x).")


if __name__ == "__main__":
    try:
        app()
    except UserError as error:
        sys.exit(f"error: {error}")

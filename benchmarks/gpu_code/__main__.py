"""PYTHONPATH=benchmarks python -m gpu_code counts FOLDER | times MEASURED OUTPUT.parquet"""

import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated

import typer
from printing import print_table
from tilewright.backends.cuda.target import describe_architecture
from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError, UserError
from tilewright.records.tables import read_table, write_table

from gpu_code.counts import Counted, count
from gpu_code.goals import missed
from gpu_code.times import Timed, timed

CONFIG = Path(__file__).parents[1] / "workloads" / "config-gpu.yaml"

app = typer.Typer(pretty_exceptions_enable=False)


@app.command()
def counts(
    folder: Path,
    only: Annotated[list[str] | None, typer.Option(help="A workload, in place of all.")] = None,
    budget: Annotated[int, typer.Option(min=1, help="Variants to rank for each.")] = 2,
    architecture: str = "sm_90",
) -> None:
    """Needs no GPU. A workload that already has its file in the folder is not counted again."""
    specs, target = load_config(CONFIG).kernels, describe_architecture(architecture)
    if unknown := sorted(set(only or ()) - specs.keys()):
        raise ConfigError(f"there is no workload called {unknown[0]}")
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        for name in only or specs:
            path = folder / f"{name}.parquet"
            if not path.exists():
                row = count(specs[name], target, budget, Path(cache))
                write_table(path, Counted, [row], {"budget": budget, "target": architecture})
            rows += read_table(path, Counted)
    headings = ["Kernel", "Registers", "Spill + stack", "FFMA", "LDS.128 of LDS", "Conflicts"]
    headings += ["Fewer sectors", "Over compulsory", "Coalesced", "Missed"]
    cells = [
        [
            *(row.kernel, str(row.registers), str(row.spill_bytes + row.stack_bytes)),
            *(f"{row.ffma_share:.0%}", f"{row.wide_shared_loads} of {row.shared_loads}"),
            *(f"{row.bank_conflicts:.0%}", f"{row.fewer_sectors:.1f}x"),
            *(f"{row.over_compulsory:.2f}x", f"{row.coalescing:.0%}", "; ".join(missed(row))),
        ]
        for row in rows
    ]
    print_table(headings, cells)
    raise typer.Exit(any(row[-1] for row in cells))


@app.command()
def times(measured: Path, output: Path) -> None:
    """Reads the folder that `.ci/gpu` wrote for the workloads."""
    rows = list(timed(CONFIG, measured))
    if not rows:
        raise ConfigError(f"{measured} has no times for the workloads")
    write_table(output, Timed, rows, {})
    cells = [
        [
            *(row.kernel, f"{row.best_ms:.3f}", f"{row.speedup:.2f}x"),
            f"{row.share:.0%} of {row.yardstick}" if row.share else "",
        ]
        for row in rows
    ]
    mean = f"{geometric_mean(row.speedup for row in rows):.2f}x"
    cells.append([f"Geometric mean of {len(rows)}", "", mean, ""])
    print_table(["Kernel", "ms", "Over the best block size", "Rate"], cells)


if __name__ == "__main__":
    try:
        app()
    except UserError as error:
        sys.exit(f"error: {error}")

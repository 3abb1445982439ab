"""PYTHONPATH=benchmarks python -m gpu_code COMMAND

counts FOLDER | alike | programs RESULTS | times MEASURED OUTPUT.parquet
"""

import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated

import pandas as pd
import typer
from printing import print_table
from tilewright.backends.cuda.target import describe_architecture
from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError, UserError
from tilewright.records.tables import read_table, write_table

from gpu_code.counts import Counted, count
from gpu_code.goals import missed
from gpu_code.programs import moved
from gpu_code.times import Timed, timed

CONFIG = Path(__file__).parents[1] / "workloads" / "config-gpu.yaml"
PRODUCTS = Path(__file__).with_name("products.yaml")
MOST_EXCESS = 1.1

app = typer.Typer(pretty_exceptions_enable=False)


@app.command()
def counts(
    folder: Path,
    only: Annotated[list[str] | None, typer.Option(help="A workload, in place of all.")] = None,
    budget: Annotated[int, typer.Option(min=1, help="Variants to rank for each.")] = 2,
    architecture: str = "sm_90",
    goals: Annotated[bool, typer.Option(help="Fail if one is missed.")] = True,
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
    formats = {
        "Kernel": "{kernel}",
        "Registers": "{registers}",
        "Spill + stack": "{spill_bytes} + {stack_bytes}",
        "FFMA": "{ffma_fraction:.0%}",
        "LDS.128 of LDS": "{wide_shared_loads} of {shared_loads}",
        "Conflicts": "{bank_conflicts:.0%}",
        "Fewer sectors": "{fewer_sectors:.1f}x",
        "Over compulsory": "{over_compulsory:.2f}x",
        "Coalesced": "{coalescing:.0%}",
        "Missed": "{missed}",
    }
    misses = ["; ".join(missed(row)) for row in rows]
    print_table(pd.DataFrame(rows).assign(missed=misses), formats)
    raise typer.Exit(goals and any(misses))


@app.command()
def alike(
    config: Path = PRODUCTS,
    budget: Annotated[int, typer.Option(min=1, help="Variants to rank for each.")] = 4,
    architecture: str = "sm_80",
) -> None:
    """Needs no GPU. Fails if a kernel's winner does 10% more than that of the config's first."""
    specs, target = load_config(config).kernels.values(), describe_architecture(architecture)
    with tempfile.TemporaryDirectory() as cache:
        rows = pd.DataFrame([count(spec, target, budget, Path(cache)) for spec in specs])
    # A main loop may be unrolled further, so its length alone would not tell.
    rows["per_ffma"] = 1 / rows["ffma_fraction"]
    measures = rows[["sectors", "per_ffma"]]
    rows["excess"] = (measures / measures.iloc[0]).max(axis=1)
    formats = {
        "Kernel": "{kernel}",
        "Undone": "{undone}",
        "Checked": "{checked}",
        "Sectors": "{sectors:,.0f}",
        "Main loop": "{instructions}",
        "For each FFMA": "{per_ffma:.3f}",
        "Over the first": "{excess:.2f}x",
        "Shape": "{shape}",
    }
    print_table(rows, formats)
    raise typer.Exit(not (rows["checked"] & (rows["excess"] <= MOST_EXCESS)).all())


@app.command()
def programs(
    results: Path,
    only: Annotated[list[str] | None, typer.Option(help="A program, in place of all.")] = None,
    whole: Annotated[bool, typer.Option(help="Also count whole runs at a smaller size.")] = False,
    target: str = "cuda:sm_80",
) -> None:
    """Reads what `tilewright run` left for a target with no GPU. Fails if a program has."""
    rows = pd.DataFrame(list(moved(results, target, only or (), whole)))
    if rows.empty:
        raise ConfigError(f"{results} has no results for {target}")
    formats = {
        "Program": "{program}",
        "Status": "{status}",
        "Original's sectors": "{original_sectors:,.0f}",
        "Winner's": "{winner_sectors:,.0f}",
        "Share": "{share:.2f}",
        "Predicted ms": "{original_ms:.2f} to {winner_ms:.2f}",
    }
    formats |= {"Share in whole runs": "{whole_share:.2f} at {whole_size}"} if whole else {}
    print_table(rows.assign(share=rows["winner_sectors"] / rows["original_sectors"]), formats)
    raise typer.Exit(not (rows["status"] == "predicted").all())


@app.command()
def times(measured: Path, output: Path) -> None:
    """Reads the folder that `.ci/gpu` wrote for the workloads."""
    rows = list(timed(CONFIG, measured))
    if not rows:
        raise ConfigError(f"{measured} has no times for the workloads")
    write_table(output, Timed, rows, {})
    formats = {
        "Kernel": "{kernel}",
        "ms": "{best_ms:.3f}",
        "Over the best block size": "{speedup:.2f}x",
        "Rate": "{fraction:.0%} of {reference}",
    }
    print_table(pd.DataFrame(rows), formats)
    print(f"Geometric mean of {len(rows)}: {geometric_mean(row.speedup for row in rows):.2f}x")


if __name__ == "__main__":
    try:
        app()
    except UserError as error:
        sys.exit(f"error: {error}")

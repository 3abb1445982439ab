"""PYTHONPATH=benchmarks python -m warps OUT [MECHANISM ...] [OPTIONS]

It needs NVRTC and no GPU. Each kernel is planned, and its first variants with specialised warps
are generated, compiled, and checked against Cantera on the host, until one meets the goals.
"""

import sys
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated

import cantera
import pandas as pd
import typer
from printing import print_table
from tilewright.backends.cuda.planning.warp_variants import with_warp_variants
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.chemistry.kernel import parse_mechanism
from tilewright.diagnostics import UserError
from tilewright.emit.emitted import Emitted
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec, MechanismSpec, Quantity
from tilewright.records.rows import columns_of
from tilewright.records.tables import write_table
from tilewright.schedule.recipe import GENERAL
from tilewright.verify.chemistry.reference import MechanismReference, OneThreadPerPoint
from tilewright.verify.emitted_cuda import check_whole_grid

from warps.rows import Resources, meet_the_goals

GRI = Path(cantera.__file__).parent / "data" / "gri30.yaml"
QUANTITIES: tuple[Quantity, ...] = ("production_rates", "viscosity", "diffusion")
TARGET = describe_architecture("sm_90")
POINTS, CHECKED_POINTS = 2**20, 45

_FORMATS = {
    "Kernel": "{mechanism} {quantity}",
    "Variant": "{variant}",
    "Warps": "{warps}",
    "Registers": "{registers}",
    "Spills": "{spill_bytes}",
    "Stack": "{stack_bytes}",
    "Shared": "{shared_bytes}",
    "Seconds": "{seconds:.1f}",
    "Agrees": "{agrees}",
}


def main(
    out: Path,
    mechanisms: Annotated[list[Path] | None, typer.Argument(help="GRI-Mech by default.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="A quantity; all by default.")] = None,
    variants: int = 3,
    baseline: Annotated[bool, typer.Option(help="Compile it too, which is slow.")] = False,
    goals: Annotated[bool, typer.Option(help="Fail if a kernel misses them.")] = True,
) -> None:
    quantities = [quantity for quantity in QUANTITIES if quantity in (only or QUANTITIES)]
    if not quantities:
        sys.exit(f"error: --only takes {', '.join(QUANTITIES)}")
    kernels = list(product(mechanisms or [GRI], quantities))
    rows = [row for each in kernels for row in _resources(*each, variants, baseline, out / "cache")]
    write_table(out / "resources.parquet", Resources, rows, {"architecture": TARGET.architecture})
    table = pd.DataFrame(rows, columns=list(columns_of(Resources)))
    print_table(table, _FORMATS)
    met = table[meet_the_goals(table)].groupby(["mechanism", "quantity"])
    if goals and len(met) < len(kernels):
        sys.exit("error: a kernel has no variant that meets the goals")


def _resources(
    path: Path, quantity: Quantity, count: int, baseline: bool, cache: Path
) -> Iterator[Resources]:
    def row(name: str, warps: int, emitted: Emitted, began: float, checked: bool) -> Resources:
        cubin = compile_cubin(emitted.source, emitted.entry, TARGET.architecture, relaxed=True)
        seconds = time.perf_counter() - began
        shared = cubin.shared_bytes + (emitted.launch.shared_bytes if emitted.launch else 0)
        sizes = cubin.registers, cubin.spill_bytes, cubin.stack_bytes, shared
        agrees = check_whole_grid(case, emitted, cache).ok if checked else None
        return Resources(path.stem, quantity, name, warps, *sizes, seconds, agrees)

    case = _reference(path, quantity, CHECKED_POINTS, cache).full_case_at_any_cost()
    start = time.perf_counter()
    problem = _reference(path, quantity, POINTS, cache).problem
    plans = TARGET.scheduler.plans(problem)
    planning = time.perf_counter() - start
    for variant in with_warp_variants(plans, [])[:count]:
        began = time.perf_counter() - planning
        # The code is the same for any number of points, but for the size of its grid.
        emitted = emit_recipe(problem, variant.recipe, TARGET)
        yield (found := row(variant.name, int(variant.choices["warps"]), emitted, began, True))
        if meet_the_goals(pd.DataFrame([found])).all():
            break
    if baseline:
        began = time.perf_counter()
        yield row("general", 0, emit_recipe(problem, GENERAL, TARGET), began, checked=False)


def _reference(path: Path, quantity: Quantity, points: int, cache: Path) -> MechanismReference:
    parsed = parse_mechanism(path, MechanismSpec(quantity))
    row, rows = ArraySpec(("N",)), ArraySpec(("species", "N"))
    spec = KernelSpec(
        name=f"{path.stem}_{quantity}",
        source=path,
        scalars={"N": points, "species": len(parsed.species)},
        launch=LaunchSpec(block=("128",), threads=("N",)),
        arrays={"T": row, "P": row, "Y": rows, "out": row if quantity == "viscosity" else rows},
        mechanism=MechanismSpec(quantity),
    )
    original = OneThreadPerPoint(path, quantity, "cuda", kernel=parsed.kernel)
    return MechanismReference(original, parsed.kernel, spec, 0, cache)


if __name__ == "__main__":
    try:
        typer.run(main)
    except UserError as error:
        sys.exit(f"error: {error}")

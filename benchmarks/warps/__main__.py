"""PYTHONPATH=benchmarks python -m warps OUT [MECHANISM ...] [OPTIONS]

It needs NVRTC and no GPU. Each kernel is planned, and its first variants with specialised warps
are generated, compiled, and checked against Cantera on the host.
"""

import sys
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated

import cantera
import typer
from tilewright.backends.cuda.planning.warp_variants import with_warp_variants
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.chemistry.kernel import parse_mechanism
from tilewright.diagnostics import UserError
from tilewright.emit.emitted import Emitted
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec, MechanismSpec, Quantity
from tilewright.records.tables import write_table
from tilewright.schedule.recipe import GENERAL
from tilewright.verify.chemistry.reference import MechanismReference, OneThreadPerPoint
from tilewright.verify.emitted_cuda import check_whole_grid

from warps.rows import Needs

GRI = Path(cantera.__file__).parent / "data" / "gri30.yaml"
QUANTITIES: tuple[Quantity, ...] = ("production_rates", "viscosity", "diffusion")
TARGET = describe_architecture("sm_90")
POINTS, CHECKED_POINTS = 2**20, 45


def main(
    out: Path,
    mechanisms: Annotated[list[Path] | None, typer.Argument(help="GRI-Mech by default.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="A quantity; all by default.")] = None,
    variants: int = 3,
    baseline: Annotated[bool, typer.Option(help="Compile it too, which is slow.")] = False,
) -> None:
    quantities = [quantity for quantity in QUANTITIES if quantity in (only or QUANTITIES)]
    if not quantities:
        sys.exit(f"error: --only takes {', '.join(QUANTITIES)}")
    rows = []
    print(f"{'':30}{'variant':12}warps registers spills stack shared seconds agrees")
    for mechanism, quantity in product(mechanisms or [GRI], quantities):
        for row in _needs(mechanism, quantity, variants, baseline, out / "cache"):
            rows.append(row)
            sizes = f"{row.registers:10}{row.spill_bytes:7}{row.stack_bytes:6}{row.shared_bytes:7}"
            agrees = {True: "yes", False: "NO", None: ""}[row.agrees]
            name = f"{row.mechanism} {row.quantity}"
            print(f"{name:30}{row.variant:12}{row.warps:5}{sizes}{row.seconds:8.1f} {agrees}")
    write_table(out / "needs.parquet", Needs, rows, {"architecture": TARGET.architecture})
    met = {(row.mechanism, row.quantity) for row in rows if row.meets_the_goals}
    if len(met) < len(mechanisms or [GRI]) * len(quantities):
        sys.exit("error: a kernel has no variant that meets the goals")


def _needs(
    path: Path, quantity: Quantity, count: int, baseline: bool, cache: Path
) -> Iterator[Needs]:
    def row(name: str, warps: int, emitted: Emitted, began: float, checked: bool) -> Needs:
        cubin = compile_cubin(emitted.source, emitted.entry, TARGET.architecture, relaxed=True)
        seconds = time.perf_counter() - began
        shared = cubin.shared_bytes + (emitted.launch.shared_bytes if emitted.launch else 0)
        sizes = cubin.registers, cubin.spill_bytes, cubin.stack_bytes, shared
        agrees = check_whole_grid(case, emitted, cache).ok if checked else None
        return Needs(path.stem, quantity, name, warps, *sizes, seconds, agrees)

    case = _reference(path, quantity, CHECKED_POINTS, cache).full_case_at_any_cost()
    start = time.perf_counter()
    problem = _reference(path, quantity, POINTS, cache).problem
    plans = TARGET.scheduler.plans(problem)
    planning = time.perf_counter() - start
    for variant in with_warp_variants(problem, plans, [])[:count]:
        began = time.perf_counter() - planning
        # The code is the same for any number of points, but for the size of its grid.
        emitted = emit_recipe(problem, variant.recipe, TARGET)
        yield row(variant.name, int(variant.choices["warps"]), emitted, began, checked=True)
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

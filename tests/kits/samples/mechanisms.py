"""Chemistry kernels for tests: from Cantera's own mechanisms, the shared ones, or any file."""

from functools import cache
from pathlib import Path

import cantera
import numpy as np
import pytest
from libraries import build_cpu_library
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.chemistry.kernel import parse_mechanism
from tilewright.problem.binding import bind
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec, MechanismSpec
from tilewright.schedule.steps.common import Jam, Specialise, Vectorise
from tilewright.schedule.steps.points import TilePoints
from tilewright.transforms.loops.points import COPY, LANE
from tilewright.verify.chemistry.reference import MechanismReference, OneThreadPerPoint

BUNDLED = Path(cantera.__file__).parent / "data"
SHARED = Path(__file__).parents[4] / "shared" / "data" / "mechanisms"
FILES = {
    "h2o2": BUNDLED / "h2o2.yaml",
    "gri30": BUNDLED / "gri30.yaml",
    "ammonia": BUNDLED / "example_data" / "ammonia-CO-H2-Alzueta-2023.yaml",
    "dme": SHARED / "dme_39.yaml",
    "heptane": SHARED / "heptane_88.yaml",
    "every_rate": Path(__file__).parents[2] / "chemistry" / "every_rate.yaml",
}
QUANTITIES = ("production_rates", "viscosity", "conductivity", "diffusion")


def mechanism_reference(mechanism, quantity, folder, points=269, **options):
    """Its `.problem` is the kernel's. `mechanism` is a key of `FILES`, or a path."""
    source = FILES.get(mechanism, mechanism)
    if source.is_relative_to(SHARED) and not source.exists():
        pytest.skip(f"{source} is not on this machine")
    wanted = MechanismSpec(quantity, **options)
    parsed = parse_mechanism(source, wanted)
    row, rows = ArraySpec(("N",)), ArraySpec(("species", "N"))
    out = row if quantity in ("viscosity", "conductivity") else rows
    spec = KernelSpec(
        name=f"{source.stem}_{quantity}",
        source=source,
        scalars={"N": points, "species": len(parsed.species)},
        launch=LaunchSpec(block=("128",), threads=("N",)),
        arrays={"T": row, "P": row, "Y": rows, "out": out},
        mechanism=wanted,
    )
    baseline = OneThreadPerPoint(source, quantity, "cuda", kernel=parsed.kernel)
    return MechanismReference(baseline, parsed.kernel, spec, 0, folder)


def on_lanes(copies=1, lanes=None):
    """A recipe for this machine's vectors."""
    lanes = lanes or target("cpu").vector_bytes // 8
    return (
        Specialise(open=("N",)),
        TilePoints(lanes, copies, ahead=2),
        Vectorise(LANE, lanes),
        Jam(COPY),
    )


@cache
def target(name):
    return describe_target(name, cores=1)


def cpu_function(reference, recipe):
    """From `States` to the kernel's `out`."""
    problem = reference.problem
    emitted = emit_recipe(problem, recipe, target("cpu"))
    library = build_cpu_library(emitted, problem.relaxed, reference.cache)
    kernel = load_entry(library, emitted.entry, problem.kernel.parameters)

    def run(states):
        has_rows = len(reference.spec.arrays["out"].shape) > 1
        out = np.full(states.fractions.shape if has_rows else len(states), np.nan)
        arguments = [states.temperature, states.pressure, states.fractions, out, len(states)]
        kernel.bind(arguments, bind(problem.kernel, reference.spec, {"N": len(states)}).launch)()
        return out

    return run

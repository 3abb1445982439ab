"""Chemistry kernels for tests: from Cantera's own mechanisms, the shared ones, or any file."""

from pathlib import Path

import cantera
import pytest

from tilewright.chemistry.kernel import parse_mechanism
from tilewright.config.spec import ArraySpec, KernelSpec, LaunchSpec, MechanismSpec
from tilewright.verify.chemistry import MechanismReference, OneThreadPerPoint

BUNDLED = Path(cantera.__file__).parent / "data"
SHARED = Path("/work/shared/data/mechanisms")
FILES = {
    "h2o2": BUNDLED / "h2o2.yaml",
    "gri30": BUNDLED / "gri30.yaml",
    "ammonia": BUNDLED / "example_data" / "ammonia-CO-H2-Alzueta-2023.yaml",
    "dme": SHARED / "dme_39.yaml",
    "heptane": SHARED / "heptane_88.yaml",
    "every_rate": Path(__file__).parent / "chemistry" / "every_rate.yaml",
}
QUANTITIES = ("production_rates", "viscosity", "conductivity", "diffusion")


def mechanism_reference(mechanism, quantity, cache, points=269, **options):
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
    return MechanismReference(baseline, parsed.kernel, spec, 0, cache)

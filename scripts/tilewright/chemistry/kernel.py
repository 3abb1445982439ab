"""From a mechanism file to a kernel with the arguments T[N], P[N], Y[species, N], out and N."""

from dataclasses import dataclass
from pathlib import Path

from tilewright.chemistry.dependencies import files_of
from tilewright.chemistry.rates import write_rates
from tilewright.chemistry.reading import Gas, read_gas
from tilewright.chemistry.transport import write_conductivity, write_diffusion, write_viscosity
from tilewright.chemistry.writer import Writer
from tilewright.diagnostics import KernelError
from tilewright.ir import Kernel
from tilewright.problem.spec import MechanismSpec

_TRANSPORT = {
    "viscosity": write_viscosity,
    "conductivity": write_conductivity,
    "diffusion": write_diffusion,
}


@dataclass(frozen=True)
class ParsedMechanism:
    kernel: Kernel
    species: tuple[str, ...]  # the rows of Y
    dependencies: tuple[Path, ...]
    missed: tuple[Path, ...]  # where a file was looked for and not found


def parse_mechanism(source: Path, spec: MechanismSpec) -> ParsedMechanism:
    if spec.quasi_steady and spec.quantity in _TRANSPORT:
        raise KernelError(f"`quasi_steady` is for production_rates, not for {spec.quantity}")
    gas = read_gas(source, spec)
    try:
        kernel = _kernel(gas, spec)
    except KernelError as error:
        raise KernelError(f"{source}: {error}") from None
    read, missed = files_of(source, spec)
    return ParsedMechanism(kernel, tuple(gas.species_names), tuple(read), tuple(missed))


def _kernel(gas: Gas, spec: MechanismSpec) -> Kernel:
    writer = Writer()
    if spec.quantity in _TRANSPORT:
        _TRANSPORT[spec.quantity](writer, gas)
    else:
        write_rates(writer, gas, spec.quasi_steady)
    return writer.kernel(spec.quantity)

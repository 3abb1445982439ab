"""Loads a mechanism with Cantera, and refuses what the kernels would not compute as it does."""

import re
import tempfile
import warnings
from pathlib import Path
from typing import Any

from tilewright.chemistry.chemkin import Conversion, convert
from tilewright.diagnostics import KernelError, Position, ToolError
from tilewright.problem.spec import MechanismSpec

Gas = Any  # a `cantera.Solution`

MAX_SPECIES = 2000
MAX_REACTIONS = 10_000
MAX_SPECIES_IN_PAIRS = 400  # viscosity and diffusion have constants for each pair

_MIXTURE_AVERAGED = "mixture-averaged"
_OLD_FORMATS = {".cti": "cti2yaml", ".xml": "ctml2yaml"}
_CAUSE_CHARACTERS = 1500
_PLACE = re.compile(r"Error on lines? (\d+(?: and \d+)?) of (.*):\s*")


def cantera() -> Any:
    try:
        import cantera
    except ImportError:
        raise ToolError(
            "a kernel with a `mechanism` needs Cantera",
            hint="Install the `chemistry` extra: pip install 'tilewright[chemistry]'.",
        ) from None
    return cantera


def read_gas(source: Path, spec: MechanismSpec) -> Gas:
    """Has a transport model only if the quantity needs one."""
    library, phase = cantera(), spec.phase or ""
    if source.is_file() and not source.stat().st_size:
        raise KernelError(f"{source} is empty")
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        conversion = _converted(source, spec, Path(folder))
        file = conversion.yaml if conversion else source
        try:
            gas = library.Solution(file, phase, transport_model=None)
            _require_supported(gas, source, spec)
            if spec.quantity == "production_rates":
                return gas
            _require_transport_data(gas, source)
            return _mixture_averaged(library.Solution(file, phase), source)
        except (library.CanteraError, UnicodeError) as error:
            raise _unreadable(source, conversion, error) from None


def reaction_name(gas: Gas, number: int) -> str:
    return f"reaction {number + 1} (`{gas.reaction(number).equation}`)"


def is_yaml(source: Path) -> bool:
    return source.suffix.lower() in (".yaml", ".yml")


def _converted(source: Path, spec: MechanismSpec, folder: Path) -> Conversion | None:
    if is_yaml(source):
        if spec.thermo or spec.transport:
            raise KernelError(
                f"{source} is YAML, so `thermo` and `transport` don't apply",
                hint="They name the files that go with a CHEMKIN mechanism.",
            )
        return None
    if converter := _OLD_FORMATS.get(source.suffix.lower()):
        raise KernelError(
            f"{source} is in a format that Cantera no longer reads",
            hint=f"Convert it with Cantera's `{converter}`.",
        )
    return convert(source, spec, folder)


def _unreadable(source: Path, conversion: Conversion | None, error: Exception) -> KernelError:
    lines = (line.rstrip() for line in str(error).splitlines())
    kept = (line for line in lines if line.strip("* ") and " thrown by " not in line)
    cause = "\n".join(kept)[:_CAUSE_CHARACTERS]
    found = _PLACE.search(cause)
    numbers = [int(number) for number in re.findall(r"\d+", found[1])] if found else []
    if conversion:
        return conversion.refusal(cause[found.end() :] if found else cause, numbers)
    if found and Path(found[2]).is_file():
        return KernelError(cause[found.end() :], Position(found[2], numbers[0], 1))
    return KernelError(f"{source}: Cantera can't read it: {cause}")


def _require_supported(gas: Gas, source: Path, spec: MechanismSpec) -> None:
    if gas.thermo_model != "ideal-gas":
        raise KernelError(
            f"{source}: the phase `{gas.name}` is `{gas.thermo_model}`, "
            "but only `ideal-gas` is supported",
            hint="If the file has such a phase, name it with `phase`.",
        )
    most = MAX_SPECIES_IN_PAIRS if spec.quantity in ("viscosity", "diffusion") else MAX_SPECIES
    if not 0 < gas.n_species <= most:
        raise KernelError(
            f"{source} has {gas.n_species} species, but {spec.quantity} takes 1 to {most}"
        )
    if spec.quantity != "production_rates":
        return
    if gas.kinetics_model == "none":
        raise KernelError(f"{source}: the phase `{gas.name}` has no kinetics, and so no rates")
    if gas.n_reactions > MAX_REACTIONS:
        raise KernelError(f"{source} has {gas.n_reactions} reactions; the limit is {MAX_REACTIONS}")


def _require_transport_data(gas: Gas, source: Path) -> None:
    if lacking := [f"`{species.name}`" for species in gas.species() if species.transport is None]:
        more = f" and {len(lacking) - 5} more" if len(lacking) > 5 else ""
        raise KernelError(
            f"{source}: there is no transport data for the species {', '.join(lacking[:5])}{more}",
            hint="" if is_yaml(source) else "Name the mechanism's file of it with `transport`.",
        )


def _mixture_averaged(gas: Gas, source: Path) -> Gas:
    declared = gas.transport_model
    if declared == "ionized-gas" or declared.startswith("high-pressure"):
        raise KernelError(
            f"{source}: the phase `{gas.name}` has `{declared}` transport, "
            f"but only `{_MIXTURE_AVERAGED}` is supported"
        )
    if not declared.startswith(_MIXTURE_AVERAGED):
        gas.transport_model = _MIXTURE_AVERAGED + "-CK" * declared.endswith("-CK")
    return gas

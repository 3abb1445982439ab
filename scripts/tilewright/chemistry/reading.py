"""Loads a mechanism with Cantera, and refuses what the kernels would not compute as it does."""

import contextlib
import io
import re
import tempfile
import warnings
from pathlib import Path
from typing import Any

from tilewright.config.spec import MechanismSpec
from tilewright.diagnostics import KernelError, Position, ToolError

Gas = Any  # a `cantera.Solution`

MAX_SPECIES = 2000
MAX_REACTIONS = 10_000
MAX_SPECIES_IN_PAIRS = 400  # viscosity and diffusion have constants for each pair

_MIXTURE_AVERAGED = "mixture-averaged"
_OLD_FORMATS = {".cti": "cti2yaml", ".xml": "ctml2yaml"}
_CAUSE_CHARACTERS = 1500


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
        file = _as_yaml(source, spec, Path(folder))
        try:
            gas = library.Solution(file, phase, transport_model=None)
            _require_supported(gas, source, spec)
            if spec.quantity == "production_rates":
                return gas
            _require_transport_data(gas, source)
            return _mixture_averaged(library.Solution(file, phase), source)
        except (library.CanteraError, UnicodeError) as error:
            raise _unreadable(source, error) from None


def files_read(source: Path, spec: MechanismSpec) -> list[Path]:
    """A YAML mechanism can take species and reactions from files beside it."""
    text = source.read_text(encoding="utf-8", errors="replace") if _is_yaml(source) else ""
    named = {source.parent / name for name in re.findall(r"(?<!\S)[\[{\"']*(\S+?\.ya?ml)/", text)}
    beside = sorted(path for path in named if path.is_file())
    return [source, *filter(None, [spec.thermo, spec.transport]), *beside]


def reaction_name(gas: Gas, number: int) -> str:
    return f"reaction {number + 1} (`{gas.reaction(number).equation}`)"


def _is_yaml(source: Path) -> bool:
    return source.suffix.lower() in (".yaml", ".yml")


def _as_yaml(source: Path, spec: MechanismSpec, folder: Path) -> Path:
    if _is_yaml(source):
        if spec.thermo or spec.transport:
            raise KernelError(
                f"{source} is YAML, so `thermo` and `transport` don't apply",
                hint="They name the files that go with a CHEMKIN mechanism.",
            )
        return source
    if converter := _OLD_FORMATS.get(source.suffix.lower()):
        raise KernelError(
            f"{source} is in a format that Cantera no longer reads",
            hint=f"Convert it with Cantera's `{converter}`.",
        )
    from cantera import ck2yaml

    files = [str(file) if file else None for file in (spec.thermo, spec.transport)]
    converted = folder / "converted.yaml"
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            ck2yaml.convert(
                str(source), *files, out_name=str(converted), quiet=True, permissive=True
            )
    except Exception as error:  # It reports a malformed file in many ways.
        raise _unreadable(source, error) from None
    return converted


def _unreadable(source: Path, error: Exception) -> KernelError:
    lines = (line.rstrip() for line in str(error).splitlines())
    kept = (line for line in lines if line.strip("* ") and " thrown by " not in line)
    cause = "\n".join(kept)[:_CAUSE_CHARACTERS]
    if found := re.match(rf"Error on line (\d+) of {re.escape(str(source))}:\s*", cause):
        return KernelError(cause[found.end() :], Position(str(source), int(found[1]), 1))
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
            hint="" if _is_yaml(source) else "Name the mechanism's file of it with `transport`.",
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

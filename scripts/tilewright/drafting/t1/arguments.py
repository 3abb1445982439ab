"""Gives the arguments of a T1 file the names that they have in the kernel."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from tilewright.ir import Kernel, Parameter
from tilewright.problem.binding import MismatchError


def named_arguments(kernel: Kernel, entry: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The `scalars` and the `arrays` of a config's entry. Raises `MismatchError`."""
    scalars = _matched([it for it in kernel.parameters if not it.is_array], entry, "scalars")
    arrays = _matched([it for it in kernel.parameters if it.is_array], entry, "arrays")
    arrays = {name: deepcopy(array) for name, array in arrays.items()}  # One may serve two names.
    # A T1 file need not list the variables in constant memory.
    records = kernel.convention.globals if kernel.convention else ()
    room = {field.parameter: field.copied_bytes for record in records for field in record.fields}
    for it in kernel.parameters:
        if room.get(it.name) and not it.default:
            arrays.setdefault(it.name, {"shape": [room[it.name] // (it.type.size * it.components)]})
    return {"scalars": scalars, "arrays": arrays}


def _matched(parameters: list[Parameter], entry: Mapping[str, Any], kind: str) -> dict[str, Any]:
    """Other tuners pass arguments by their order, so their names may be any."""
    given = entry.get(kind, {})
    named = {it.name: given[it.name] for it in parameters if it.name in given}
    arguments = [it.name for it in parameters if not it.origin.startswith("::")]
    if named.keys() >= set(arguments):
        return named
    ordered = list(given.values())
    if len(ordered) != len(arguments):
        ordered = [it for name, it in given.items() if name in arguments or name not in named]
    if len(ordered) != len(arguments):
        cause = f"the kernel takes the {kind} {', '.join(arguments)}, but `Arguments` lists"
        hint = "List them, or write a config: `tilewright init` prints one to start from."
        raise MismatchError((), f"{cause} {', '.join(given) or 'none'}", hint=hint)
    return named | dict(zip(arguments, ordered, strict=True))

"""Reads a config's `implied` scalars from a call that gives its own launch."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tilewright.ir import Launch
from tilewright.launcher.manifest import Interface
from tilewright.problem.expressions import names_in
from tilewright.problem.spec import with_offset

Reader = Callable[[Launch, Sequence[Any]], int]  # is given the flat arguments too


def implied_readers(interface: Interface) -> list[tuple[str, Reader]]:
    """A scalar that is an axis of the launch gets the call's. One in a shape gets the array's
    length, which the shape must then be or add an offset to. Any other keeps to its formula."""
    found: dict[str, Reader] = {}
    for at, parameter in enumerate(interface.parameters):
        shape, offset = interface.shapes.get(parameter.name, ()), interface.offsets
        for name in names_in(shape[0]) if len(shape) == 1 else ():
            if shape[0] == with_offset(name, offset.get(parameter.name)):
                found[name] = partial(_length, at, parameter.components)
    spec = interface.launch
    for part, axes in (("grid", spec.grid or ()), ("block", spec.block)):
        found |= {name: partial(_axis, part, axis) for axis, name in enumerate(axes)}
    found[spec.shared_bytes.partition(" + ")[0].strip("()")] = _shared_bytes
    implied = {parameter.name for parameter in interface.parameters if parameter.is_implied}
    return [(name, read) for name, read in found.items() if name in implied]


def _length(at: int, components: int, launch: Launch, values: Sequence[Any]) -> int:
    return int(values[at].size) // components


def _axis(part: str, axis: int, launch: Launch, values: Sequence[Any]) -> int:
    return int(getattr(launch, part)[axis])


def _shared_bytes(launch: Launch, values: Sequence[Any]) -> int:
    return launch.shared_bytes

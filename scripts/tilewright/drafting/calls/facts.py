"""What one call shows, and the entry that is drafted from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tilewright.problem.expressions import Number
from tilewright.problem.spec import ArraySpec, LaunchSpec

Axis = int | str  # A text is an expression, in which the kernel's macros may be named.


class Extent(NamedTuple):
    """Of an array, in elements of its declared type."""

    length: int
    before: int  # those of the same allocation that lie before it


@dataclass(frozen=True)
class CallFacts:
    """It leaves out the globals that keep their initialisers."""

    scalars: Mapping[str, Number]
    arrays: Mapping[str, Extent | None]  # None is a null pointer
    grid: tuple[Axis, ...]
    block: tuple[Axis, ...]
    shared_bytes: Axis


@dataclass(frozen=True)
class Draft:
    scalars: Mapping[str, Number]  # each after those that its formula uses
    derived: Mapping[str, str]
    implied: tuple[str, ...]
    launch: LaunchSpec
    arrays: Mapping[str, ArraySpec]  # with no contents yet

"""What the host code gives a kernel at one launch. These are plain data."""

from collections.abc import Mapping
from dataclasses import dataclass

from tilewright.diagnostics import Position
from tilewright.frontend.host.instances import Definition
from tilewright.frontend.host.terms import Span, Term

LaunchedKernel = tuple[Definition, str]  # with its template arguments


@dataclass(frozen=True)
class Allocation:
    bytes: Term | None
    offset: Term | None  # of the pointer, in bytes
    span: Span | None  # of the numbers that the host put in it
    is_null: bool


Argument = Term | Allocation


@dataclass(frozen=True)
class HostLaunch:
    position: Position
    grid: tuple[Term | None, ...]
    block: tuple[Term | None, ...]
    shared_bytes: Term | None
    arguments: Mapping[
        str, Argument
    ]  # as `n`, `box.low.x` or `::table`; an unknown one is left out
    assumptions: tuple[Term, ...]  # each is true where the host code comes to this launch

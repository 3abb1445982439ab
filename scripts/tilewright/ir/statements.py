"""Statements: structured, with no control-flow graph.

Variables are not declared. Each has one type and a name that is unique in its kernel. One that
is assigned inside a parallel loop is private to an iteration of that loop. Arguments are never
assigned.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from tilewright.diagnostics import Position
from tilewright.ir.expressions import TRUE, Call, Expr, Var


class Binding(Enum):
    """What runs the iterations of a loop."""

    SERIAL = "serial"
    UNROLLED = "unrolled"
    ITEMS = "items"  # independent work-items of one block, not yet given to hardware
    THREADS = "threads"  # the GPU threads of one block
    BLOCKS = "blocks"  # GPU blocks, or tasks for CPU cores

    @property
    def is_parallel(self) -> bool:
        return self not in (Binding.SERIAL, Binding.UNROLLED)


@dataclass(frozen=True)
class Located:
    position: Position | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Assign(Located):
    target: Var
    value: Expr


@dataclass(frozen=True)
class Store(Located):
    array: str
    index: Expr
    value: Expr


AtomicOp = Literal["add", "min", "max", "and", "or", "xor", "exchange", "cas", "inc", "dec"]


@dataclass(frozen=True)
class Atomic(Located):
    """An update with CUDA's meaning. `result` gets the old value; `cas` compares to `expected`."""

    op: AtomicOp
    array: str
    index: Expr
    value: Expr
    expected: Expr | None = None
    result: Var | None = None


@dataclass(frozen=True)
class Perform(Located):
    """A call of a SIMD routine that writes memory. Only transforms make these."""

    call: Call


@dataclass(frozen=True)
class Barrier(Located):
    """Waits for the block's work-items that are still running."""


@dataclass(frozen=True)
class If(Located):
    condition: Expr
    then: Body
    otherwise: Body = ()


@dataclass(frozen=True)
class While(Located):
    """Front ends write every loop as this; normalisation finds the counted ones."""

    condition: Expr
    body: Body


@dataclass(frozen=True)
class For(Located):
    """`for (counter = 0; counter < count && proceed; counter++)`.

    The body changes neither `counter` nor `count`, and `counter` means nothing after the loop.
    """

    counter: Var
    count: Expr
    body: Body
    binding: Binding = Binding.SERIAL
    proceed: Expr = TRUE
    unroll: int = 1


@dataclass(frozen=True)
class Scope(Located):
    """A body that `Leave` can end early. Labels are unique in a kernel.

    `break` leaves a scope around the loop, `continue` one around the loop's body without its
    increment, and `return` one around the kernel or the inlined function.
    """

    label: str
    body: Body


@dataclass(frozen=True)
class Leave(Located):
    label: str


@dataclass(frozen=True)
class Collective(Located):
    """Work that a block does once, between two barriers. Only transforms make these."""

    body: Body


Stmt = Assign | Store | Atomic | Perform | Barrier | If | While | For | Scope | Leave | Collective
Body = tuple[Stmt, ...]

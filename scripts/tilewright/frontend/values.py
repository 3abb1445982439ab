"""What a source expression stands for while it is lowered: a value, or a place that holds one.

The IR has only scalars and flat arrays. So a struct or vector is a tuple of values, and a pointer
is an array, known while lowering, with an offset that is computed at run time.
"""

from __future__ import annotations

from dataclasses import dataclass

from tilewright.frontend.arithmetic import ZERO_OFFSET
from tilewright.frontend.datatypes import DataType
from tilewright.frontend.refusal import Unsupported
from tilewright.ir import Expr, Scalar, Space, Var


@dataclass(eq=False)
class Array:
    """An array argument (no `space`), or a buffer."""

    name: str
    type: Scalar | None  # dynamic shared memory takes the type of its first use
    space: Space | None = None
    size: int | None = None
    values: tuple[int | float, ...] = ()


@dataclass(frozen=True)
class Pointer:
    """`target` is a place after `&variable`, and None for the null pointer."""

    target: Array | Place | None
    offset: Expr = ZERO_OFFSET  # in the array's scalars
    may_be_null: bool = False


@dataclass(frozen=True)
class Variable:
    var: Var
    type: Scalar  # differs from the variable's after `*(int*)&x`


@dataclass(eq=False)
class PointerVariable:
    """Only the offset exists at run time, so `target` is set once."""

    offset: Var
    type: DataType
    target: Array | Place | None = None


@dataclass(frozen=True)
class InMemory:
    array: Array
    offset: Expr
    type: DataType
    is_volatile: bool = False


@dataclass(frozen=True)
class Parts:
    """A struct or vector in variables, or the lanes that a swizzle picks."""

    parts: tuple[Place, ...]
    type: DataType


@dataclass(frozen=True)
class Fixed:
    """A name for a value that never changes."""

    value: Value
    type: DataType


Value = Expr | Pointer | tuple["Value", ...]
Place = Variable | PointerVariable | InMemory | Parts | Fixed

NOTHING: Value = ()


def number(value: Value) -> Expr:
    if isinstance(value, Pointer):
        raise Unsupported("a pointer used as a number")
    if isinstance(value, tuple):
        raise Unsupported("a struct or vector used as a number")
    return value


def pointer(value: Value) -> Pointer:
    if not isinstance(value, Pointer):
        raise Unsupported("a number used as a pointer")
    return value


def numbers(value: Value) -> list[Expr]:
    """The scalars of a value, in order."""
    if isinstance(value, tuple):
        return [scalar for part in value for scalar in numbers(part)]
    return [number(value)]

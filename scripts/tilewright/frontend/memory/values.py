"""What a source expression stands for while it is lowered: a value, or a place that holds one.

The IR has only scalars and flat arrays. So a struct or vector is a tuple of values, and a pointer
is an array, known while lowering, with an offset that is computed at run time.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from tilewright.frontend.lowering.arithmetic import ZERO_OFFSET
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import DataType, Void
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import TRUE, Expr, Scalar, Space, Var


@dataclass(eq=False)
class Array:
    """An array argument (no `space`), or a buffer."""

    name: str
    type: Scalar | None  # dynamic shared memory and `void*` take the type of their first use
    space: Space | None = None
    size: int | None = None
    values: tuple[int | float, ...] = ()
    key: str = ""  # its name in the source
    element: DataType | None = None  # as declared, or as first used
    is_read_only: bool = False
    may_be_null: bool = False  # the caller gives its address
    group: Array | None = None  # stands for this array and those that share a pointer with it
    choices: list[Array] = field(default_factory=list)  # of such a group
    is_flat: bool = False  # all the memory of a program, where an offset is an address in bytes
    holds_pointers: bool = False  # as their offsets in `target`, which is set once
    target: Target = None
    load_hint: str = ""
    store_hint: str = ""
    fetches: set[tuple[str, DataType]] = field(default_factory=set)  # that read it as a texture


@dataclass(eq=False)
class Captures:
    """What a lambda's body sees of the function around it."""

    places: dict[Node, Place]
    this: Place | None
    type = Void()


@dataclass(frozen=True)
class Function:
    node: Node
    type = Void()


@dataclass(frozen=True)
class Pointer:
    """`target` is a place after `&variable`, and None for the null pointer."""

    target: Target
    offset: Expr = ZERO_OFFSET  # in the array's scalars
    may_be_null: bool = False  # it was read from a variable, which keeps only an offset
    bytes: Expr = ZERO_OFFSET  # further on, after arithmetic on a `char*` to wider numbers
    exists: Expr = TRUE  # false where `?:` chose the null pointer


@dataclass(frozen=True)
class Variable:
    var: Var
    type: Scalar  # differs from the variable's after `*(int*)&x`
    key: str = ""  # the source's name for the variable that this is, or is a part of


@dataclass(eq=False)
class PointerVariable:
    """Only the offset exists at run time, so `target` is set once."""

    offset: Var
    type: DataType
    target: Target = None
    exists: Var | None = None  # only in a kernel that tests whether such a variable is null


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
    key: str = ""


@dataclass(frozen=True)
class Fixed:
    """A name for a value that never changes."""

    value: Value
    type: DataType
    key: str = ""  # of an argument's member or of a `?:`, to be made writable if need be


Value = Expr | Pointer | tuple["Value", ...]
Place = Variable | PointerVariable | InMemory | Parts | Fixed
Target = Array | Place | Captures | Function | None

NOTHING: Value = ()


def number(value: Value) -> Expr:
    if isinstance(value, Pointer):
        raise Unsupported("a pointer used as a number", "Compute with an index into the array.")
    if isinstance(value, tuple):
        raise Unsupported("a struct or vector used as a number")
    return value


def pointer(value: Value) -> Pointer:
    if not isinstance(value, Pointer):
        raise Unsupported("a number used as a pointer", "Pass the array as an argument.")
    return value


def numbers(value: Value) -> list[Expr]:
    """The scalars of a value, in order."""
    if isinstance(value, tuple):
        return [scalar for part in value for scalar in numbers(part)]
    return [number(value)]

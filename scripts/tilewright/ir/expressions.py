"""Expressions: typed and free of side effects. Every conversion is an explicit `Cast`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from tilewright.ir.types import Scalar, Type, Vector

COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})


class Compound:
    """An expression with operands. Passes ask it the same things often, so it keeps the answers.

    They are no fields, so they are neither compared nor pickled.
    """

    __slots__ = ("_hash", "_variables")
    _hash: int
    _variables: frozenset[str]

    def _hashed(self, *fields: object) -> int:
        object.__setattr__(self, "_hash", found := hash(fields))
        return found


@dataclass(frozen=True, slots=True)
class Const:
    """`value` is within the range of `type`, and a float32 is already rounded to one."""

    value: int | float
    type: Scalar


@dataclass(frozen=True, slots=True)
class Var:
    """A scalar argument, a loop counter or a work-item's variable. Names are C identifiers."""

    name: str
    type: Type

    def __hash__(self) -> int:
        return hash(self.name)


@dataclass(frozen=True, slots=True)
class Size:
    """An integer that is the same throughout a launch, and that tuned code leaves open.

    It is an argument, or `op` on two `parts` that are made of other sizes. `name` spells it as a
    config would. `example` is its value where the kernel is tuned: a proof that relies on that
    records an assumption. `scale` is the length of the largest array or grid there.
    """

    name: str
    type: Scalar
    limits: tuple[int, int]
    example: int
    scale: int
    op: str = ""
    parts: tuple[Expr, ...] = ()

    def __hash__(self) -> int:
        return hash(self.name)


@dataclass(frozen=True, slots=True)
class LaunchValue:
    """`threadIdx.x` and its kin, under their CUDA names. Axis 0 is x."""

    name: Literal["threadIdx", "blockIdx", "blockDim", "gridDim"]
    axis: int

    @property
    def type(self) -> Scalar:
        return Scalar.U32


@dataclass(frozen=True, slots=True)
class Load(Compound):
    """`array[index]`. Arrays are flat, and `index` counts scalars in any integer type."""

    array: str
    index: Expr
    type: Scalar

    def __hash__(self) -> int:
        return getattr(self, "_hash", 0) or self._hashed(self.array, self.index)


@dataclass(frozen=True, slots=True)
class Address(Compound):
    """`&array[index]`, as an argument of a `Call`. `type` is the element's."""

    array: str
    index: Expr
    type: Scalar

    def __hash__(self) -> int:
        return getattr(self, "_hash", 0) or self._hashed(self.array, self.index)


@dataclass(frozen=True, slots=True)
class Unary(Compound):
    """`-` and `~` on numbers of 32 bits or more; `!` on bool."""

    op: str
    operand: Expr

    def __hash__(self) -> int:
        return getattr(self, "_hash", 0) or self._hashed(self.op, self.operand)

    @property
    def type(self) -> Type:
        return self.operand.type


@dataclass(frozen=True, slots=True)
class Binary(Compound):
    """A C operator on two operands of one type, shifts included, after C's promotions.

    `&&` and `||` take bools, and evaluate `right` only where C would.
    """

    op: str
    left: Expr
    right: Expr

    def __hash__(self) -> int:
        return getattr(self, "_hash", 0) or self._hashed(self.op, self.left, self.right)

    @property
    def type(self) -> Type:
        operands = self.left.type
        if self.op not in COMPARISONS:
            return operands
        return Vector(Scalar.BOOL) if isinstance(operands, Vector) else Scalar.BOOL


@dataclass(frozen=True, slots=True)
class Select(Compound):
    """`condition ? then : otherwise`. Only the chosen side is evaluated."""

    condition: Expr
    then: Expr
    otherwise: Expr

    def __hash__(self) -> int:
        return getattr(self, "_hash", 0) or self._hashed(self.condition, self.then, self.otherwise)

    @property
    def type(self) -> Type:
        return self.then.type


@dataclass(frozen=True, slots=True)
class Cast(Compound):
    """A conversion of value, as in C."""

    operand: Expr
    type: Type

    def __hash__(self) -> int:
        return getattr(self, "_hash", 0) or self._hashed(self.operand, self.type)


@dataclass(frozen=True, slots=True)
class Call(Compound):
    """A function of `ir.functions`, or after `vectorise` a routine of the SIMD header.

    `not_null` takes the `Address` of an array argument, and tells whether the caller gave one.
    """

    function: str
    arguments: tuple[Expr, ...]
    type: Type

    def __hash__(self) -> int:
        return getattr(self, "_hash", 0) or self._hashed(self.function, self.arguments)


Expr = Const | Var | Size | LaunchValue | Load | Address | Unary | Binary | Select | Cast | Call

TRUE = Const(1, Scalar.BOOL)
FALSE = Const(0, Scalar.BOOL)

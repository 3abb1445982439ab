"""Short ways to write the 32-bit arithmetic of rows, slots and lanes, which can't overflow."""

from tilewright.ir import Binary, Const, Expr, Scalar
from tilewright.ir.build import cast


def small(value: Expr | int) -> Expr:
    if isinstance(value, Const):
        value = int(value.value)
    return Const(value, Scalar.I32) if isinstance(value, int) else cast(value, Scalar.I32)


def apply(op: str, left: Expr | int, right: Expr | int) -> Expr:
    return Binary(op, small(left), small(right))


def plus(left: Expr | int, right: Expr | int) -> Expr:
    match small(left), small(right):
        case Const(first), Const(second):
            return small(int(first + second))
        case (Const(0), other) | (other, Const(0)):
            return other
        case other, Const(second) if second < 0:
            return apply("-", other, -int(second))
    return apply("+", left, right)


def spaced(index: Expr | int, stride: int, offset: Expr | int = 0) -> Expr:
    index = small(index)
    if isinstance(index, Const):
        return plus(int(index.value) * stride, offset)
    return plus(index if stride == 1 else apply("*", index, stride) if stride else 0, offset)

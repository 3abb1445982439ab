"""OpenCL's geometric functions. Lengths are right even where their squares overflow or vanish."""

from math import inf

from tilewright.frontend.builtins.formulas import apply, like, total
from tilewright.frontend.lowering.arithmetic import binary, promote, select, type_of
from tilewright.frontend.lowering.context import Context
from tilewright.ir import Assign, Expr, If, Scalar

# The least sum of squares that has lost nothing, and the scales for a lesser and an infinite one.
_RANGES = {
    Scalar.F32: (2.0**-102, 2.0**100, 2.0**-66),
    Scalar.F64: (2.0**-970, 2.0**600, 2.0**-514),
}


def dot(left: list[Expr], right: list[Expr]) -> Expr:
    return total([binary("*", a, b) for a, b in zip(left, right, strict=True)])


def cross(a: list[Expr], b: list[Expr]) -> list[Expr]:
    pairs = ((1, 2), (2, 0), (0, 1))
    lanes = [binary("-", binary("*", a[i], b[j]), binary("*", a[j], b[i])) for i, j in pairs]
    return [*lanes, like(a[0], 0)][: len(a)]


def length(context: Context, vector: list[Expr], *, fast: bool) -> Expr:
    vector = [context.cheap(promote(x)) for x in vector]
    if fast:
        return apply("sqrt", dot(vector, vector))
    if len(vector) == 1:
        return apply("fabs", vector[0])
    square = context.assigned("square", dot(vector, vector))
    result = context.assigned("length", apply("sqrt", square))
    with context.captured() as rescue:
        scale = context.saved(_scale(square), "scale")
        scaled = [context.saved(binary("*", x, scale), "scaled") for x in vector]
        context.emit(Assign(result, binary("/", apply("sqrt", dot(scaled, scaled)), scale)))
    context.emit(If(_is_out_of_range(square), tuple(rescue)))
    return result


def normalize(context: Context, vector: list[Expr], *, fast: bool) -> list[Expr]:
    lanes = [context.assigned("along", promote(x)) for x in vector]
    vector = [*lanes]
    square = context.assigned("square", dot(vector, vector))
    if not fast:
        with context.captured() as rescue:
            scale = context.saved(_scale(square), "scale")
            for x in lanes:
                context.emit(Assign(x, binary("*", x, scale)))
            # Infinite components count as 1 each, and the others beside them as 0.
            is_infinite = context.saved(binary("==", dot(vector, vector), inf), "is_infinite")
            for x in lanes:
                unit = apply("copysign", select(_is_infinite(x), like(x, 1), like(x, 0)), x)
                context.emit(Assign(x, select(is_infinite, unit, x)))
            context.emit(Assign(square, dot(vector, vector)))
        context.emit(If(_is_out_of_range(square), tuple(rescue)))
    size = context.saved(apply("sqrt", square), "length")
    return [select(binary("==", size, 0), x, binary("/", x, size)) for x in lanes]


def _is_infinite(x: Expr) -> Expr:
    return binary("==", apply("fabs", x), inf)


def _is_out_of_range(square: Expr) -> Expr:
    least = _RANGES[type_of(square)][0]
    return binary("||", binary("<", square, least), binary("==", square, inf))


def _scale(square: Expr) -> Expr:
    _, up, down = _RANGES[type_of(square)]
    return select(binary("<", square, 1), like(square, up), like(square, down))

"""C's conversions and operators on scalars, made explicit."""

import ctypes

from tilewright.ir import COMPARISONS, Binary, Call, Cast, Const, Expr, Scalar, Select, Unary

ZERO_OFFSET = Const(0, Scalar.I64)


def type_of(expr: Expr) -> Scalar:
    assert isinstance(expr.type, Scalar)
    return expr.type


def constant(value: int | float, scalar: Scalar) -> Const:
    if scalar is Scalar.BOOL:
        return Const(int(value != 0), scalar)
    if scalar.is_integer:
        return Const(scalar.wrap(int(value)), scalar)
    return Const(ctypes.c_float(value).value if scalar is Scalar.F32 else float(value), scalar)


def convert(expr: Expr, scalar: Scalar) -> Expr:
    source = type_of(expr)
    if source is scalar:
        return expr
    if source.is_storage:
        return convert(Cast(expr, Scalar.F32), scalar)
    if scalar.is_storage:
        is_direct = source is Scalar.F64 and scalar is Scalar.F16
        return Cast(expr if is_direct else convert(expr, Scalar.F32), scalar)
    if isinstance(expr, Const) and _folds(expr, scalar):
        return constant(expr.value, scalar)
    if isinstance(expr, Cast) and expr.operand.type is Scalar.BOOL:
        return convert(expr.operand, scalar)
    if scalar is Scalar.BOOL:
        expr = promote(expr)
        return Binary("!=", expr, constant(0, type_of(expr)))
    return Cast(expr, scalar)


def _folds(number: Const, scalar: Scalar) -> bool:
    """Not where the result is the target's to choose, or where Python would round twice."""
    if number.type.is_float and scalar.is_integer:
        return scalar.limits[0] <= number.value <= scalar.limits[1]
    return number.type.is_float or scalar is not Scalar.F32 or abs(number.value) <= 1 << 53


def promote(expr: Expr) -> Expr:
    if type_of(expr).is_storage:
        return convert(expr, Scalar.F32)
    return convert(expr, Scalar.I32) if type_of(expr).size < 4 else expr


def unsigned(scalar: Scalar) -> Scalar:
    return Scalar[f"U{8 * scalar.size}"]


def common_type(left: Expr, right: Expr) -> Scalar:
    """C's usual arithmetic conversions."""
    types = type_of(promote(left)), type_of(promote(right))
    return max(types, key=lambda scalar: (scalar.is_float, scalar.size, not scalar.is_signed))


def binary(op: str, left: Expr, right: Expr | int | float) -> Expr:
    """A Python number on the right takes the type of the left."""
    if isinstance(right, int | float):
        right = constant(right, type_of(promote(left)))
    if op in ("&&", "||"):
        scalar = Scalar.BOOL
    elif op in ("<<", ">>"):
        scalar = type_of(promote(left))
    else:
        scalar = common_type(left, right)
    return Binary(op, convert(left, scalar), convert(right, scalar))


def is_predicate(op: str) -> bool:
    return op in COMPARISONS or op in ("&&", "||")


def unary(op: str, operand: Expr) -> Expr:
    if op == "!":
        return Unary(op, convert(operand, Scalar.BOOL))
    operand = promote(operand)
    if op == "-" and isinstance(operand, Const):
        return constant(-operand.value, operand.type)
    return operand if op == "+" else Unary(op, operand)


def select(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    return Select(convert(condition, Scalar.BOOL), then, otherwise)


def wide(offset: Expr) -> Expr:
    return convert(offset, Scalar.I64)


def advance(offset: Expr, count: Expr, stride: int) -> Expr:
    """`offset + stride * count` in 64 bits. A plain `array[count]` keeps the type of `count`."""
    if isinstance(count, Const):
        count = constant(count.value * stride, Scalar.I64)
    elif abs(stride) != 1:
        count = Binary("*", Const(abs(stride), Scalar.I64), wide(count))
    subtracts = stride < 0 and not isinstance(count, Const)
    if isinstance(count, Const) and count.value == 0:
        return offset
    if isinstance(offset, Const) and isinstance(count, Const):
        return constant(offset.value + count.value, Scalar.I64)
    if offset == ZERO_OFFSET and not subtracts:
        return promote(count)
    return Binary("-" if subtracts else "+", wide(offset), wide(count))


def same_bits(expr: Expr, scalar: Scalar) -> Expr:
    source = type_of(expr)
    if source is scalar or not (source.is_float or scalar.is_float):
        return convert(expr, scalar)
    if isinstance(expr, Call) and expr.function == "bitcast":
        return same_bits(expr.arguments[0], scalar)
    return Call("bitcast", (expr,), scalar)


def joined(pieces: list[Expr], scalar: Scalar) -> Expr:
    """The number whose bytes are those of `pieces`, lowest first."""
    if len(pieces) == 1:
        return same_bits(pieces[0], scalar)
    narrow, word = unsigned(type_of(pieces[0])), Scalar.U64 if scalar.size == 8 else Scalar.U32
    whole, *others = (convert(same_bits(piece, narrow), word) for piece in pieces)
    for count, piece in enumerate(others, 1):
        whole = binary("|", whole, binary("<<", piece, 8 * narrow.size * count))
    return same_bits(convert(whole, unsigned(scalar)), scalar)


def pieces_of(whole: Expr, piece: Scalar) -> list[Expr]:
    """The inverse of `joined`."""
    size = type_of(whole).size
    if size == piece.size:
        return [same_bits(whole, piece)]
    bits = same_bits(whole, unsigned(type_of(whole)))
    shifted = (binary(">>", bits, 8 * at) if at else bits for at in range(0, size, piece.size))
    return [same_bits(convert(part, unsigned(piece)), piece) for part in shifted]


def top_bit(number: Expr) -> Expr:
    return binary("<", same_bits(number, Scalar[f"I{8 * type_of(number).size}"]), 0)

"""Turns half and bfloat16 values into their bits, which is all that the printed languages have.

(float)h[i]     becomes     from_half(h[i]), with `h` an array of unsigned short
"""

from dataclasses import replace

import numpy as np

from tilewright.ir import (
    Address,
    Atomic,
    AtomicOp,
    Binary,
    Body,
    Call,
    Cast,
    Const,
    Expr,
    Kernel,
    Load,
    Scalar,
    Stmt,
    Type,
    Unary,
    Var,
)
from tilewright.ir.build import cast, like, scalar_of
from tilewright.ir.walk import (
    expressions,
    map_defined,
    map_expressions,
    map_operands,
    rewrite_statements,
)

_WORD = {Scalar.F16: "half", Scalar.BF16: "bfloat16"}
_ADDITION: dict[Scalar, AtomicOp] = {Scalar.F16: "add_half", Scalar.BF16: "add_bfloat16"}


def with_storage_as_bits(kernel: Kernel) -> Kernel:
    if not any(_is_stored(expr.type) for expr in expressions(kernel.body)):
        return kernel
    buffers = tuple(
        replace(b, type=Scalar.U16, values=tuple(_bits(value, b.type) for value in b.values))
        if b.type.is_storage
        else b
        for b in kernel.buffers
    )
    return replace(kernel, buffers=buffers, body=rewrite_statements(kernel.body, _statement))


def _is_stored(type: Type) -> bool:
    return scalar_of(type).is_storage


def _as_bits(type: Type) -> Type:
    return like(type, Scalar.U16) if _is_stored(type) else type


def _bits(value: float, type: Scalar) -> int:
    if type is Scalar.F16:
        return int(np.float16(value).view(np.uint16))
    return int(np.float32(value).view(np.uint32)) >> 16


def _statement(stmt: Stmt) -> Body:
    if isinstance(stmt, Atomic) and stmt.op == "add" and _is_stored(stmt.value.type):
        stmt = replace(stmt, op=_ADDITION[scalar_of(stmt.value.type)])
    stmt = map_defined(stmt, lambda variable: Var(variable.name, _as_bits(variable.type)))
    return (map_expressions(stmt, _expression),)


def _expression(expr: Expr) -> Expr:
    match expr:
        case Const(value, type) if type.is_storage:
            return Const(_bits(value, type), Scalar.U16)
        case Cast(operand, type) if _is_stored(operand.type):
            return _converted(_widened(operand), type)
        case Cast(operand, type) if _is_stored(type):
            return _converted(_expression(operand), type)
        case Binary(_, operand) | Unary(_, operand) if _is_stored(operand.type):
            return _converted(map_operands(expr, _widened), expr.type)
    expr = map_operands(expr, _expression)
    if isinstance(expr, Var | Load | Address | Call) and _is_stored(expr.type):
        return replace(expr, type=_as_bits(expr.type))  # type: ignore[arg-type]
    return expr


def _widened(stored: Expr) -> Expr:
    name = f"from_{_WORD[scalar_of(stored.type)]}"
    return Call(name, (_expression(stored),), like(stored.type, Scalar.F32))


def _converted(value: Expr, type: Type) -> Expr:
    if not _is_stored(type):
        return cast(value, type)
    single = like(type, Scalar.F32)
    if scalar_of(value.type).size >= 4 and value.type != single:
        # Rounding to odd first makes two roundings give what one would.
        value = Call("to_odd_float", (cast(value, like(type, Scalar.F64)),), single)
    return Call(f"to_{_WORD[scalar_of(type)]}", (cast(value, single),), _as_bits(type))

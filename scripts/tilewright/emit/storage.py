"""Turns half and bfloat16 values into their bits, which is all that the printed languages have.

(float)h[i]     becomes     from_half(h[i]), with `h` an array of unsigned short
"""

from dataclasses import replace

import numpy as np

from tilewright import ir
from tilewright.ir.build import cast, like, scalar_of
from tilewright.ir.walk import (
    expressions,
    map_defined,
    map_expressions,
    map_operands,
    rewrite_statements,
)

_WORD = {ir.Scalar.F16: "half", ir.Scalar.BF16: "bfloat16"}
_ADDITION: dict[ir.Scalar, ir.AtomicOp] = {
    ir.Scalar.F16: "add_half",
    ir.Scalar.BF16: "add_bfloat16",
}


def with_storage_as_bits(kernel: ir.Kernel) -> ir.Kernel:
    if not any(_is_stored(expr.type) for expr in expressions(kernel.body)):
        return kernel
    buffers = tuple(
        replace(b, type=ir.Scalar.U16, values=tuple(_bits(value, b.type) for value in b.values))
        if b.type.is_storage
        else b
        for b in kernel.buffers
    )
    return replace(kernel, buffers=buffers, body=rewrite_statements(kernel.body, _statement))


def _is_stored(type: ir.Type) -> bool:
    return scalar_of(type).is_storage


def _as_bits(type: ir.Type) -> ir.Type:
    return like(type, ir.Scalar.U16) if _is_stored(type) else type


def _bits(value: float, type: ir.Scalar) -> int:
    if type is ir.Scalar.F16:
        return int(np.float16(value).view(np.uint16))
    return int(np.float32(value).view(np.uint32)) >> 16


def _statement(stmt: ir.Stmt) -> ir.Body:
    if isinstance(stmt, ir.Atomic) and stmt.op == "add" and _is_stored(stmt.value.type):
        stmt = replace(stmt, op=_ADDITION[scalar_of(stmt.value.type)])
    stmt = map_defined(stmt, lambda variable: ir.Var(variable.name, _as_bits(variable.type)))
    return (map_expressions(stmt, _expression),)


def _expression(expr: ir.Expr) -> ir.Expr:
    match expr:
        case ir.Const(value, type) if type.is_storage:
            return ir.Const(_bits(value, type), ir.Scalar.U16)
        case ir.Cast(operand, type) if _is_stored(operand.type):
            return _converted(_widened(operand), type)
        case ir.Cast(operand, type) if _is_stored(type):
            return _converted(_expression(operand), type)
        case ir.Binary(_, operand) | ir.Unary(_, operand) if _is_stored(operand.type):
            return _converted(map_operands(expr, _widened), expr.type)
    expr = map_operands(expr, _expression)
    if isinstance(expr, ir.Var | ir.Load | ir.Address | ir.Call) and _is_stored(expr.type):
        return replace(expr, type=_as_bits(expr.type))  # type: ignore[arg-type]
    return expr


def _widened(stored: ir.Expr) -> ir.Expr:
    name = f"from_{_WORD[scalar_of(stored.type)]}"
    return ir.Call(name, (_expression(stored),), like(stored.type, ir.Scalar.F32))


def _converted(value: ir.Expr, type: ir.Type) -> ir.Expr:
    if not _is_stored(type):
        return cast(value, type)
    single = like(type, ir.Scalar.F32)
    if scalar_of(value.type).size >= 4 and value.type != single:
        # Rounding to odd first makes two roundings give what one would.
        value = ir.Call("to_odd_float", (cast(value, like(type, ir.Scalar.F64)),), single)
    return ir.Call(f"to_{_WORD[scalar_of(type)]}", (cast(value, single),), _as_bits(type))

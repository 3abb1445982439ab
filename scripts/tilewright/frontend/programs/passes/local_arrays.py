"""Gives the arrays that a host function declares the form of its other memory.

float part[64];          part = allocate(256 bytes), at the start of the program
float* both[2];          two pointer variables, and `both[k]` is `k == 0 ? both_0 : both_1`
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import touched_arrays, used
from tilewright.frontend import limits
from tilewright.frontend.lowering.arithmetic import advance, binary, convert, wide
from tilewright.frontend.memory.values import Array
from tilewright.frontend.programs.addresses import MEMORY, start
from tilewright.frontend.programs.context import NULL, HostContext
from tilewright.frontend.refusal import Unsupported
from tilewright.ir.walk import rewrite_each, rewrite_expressions


def with_local_arrays(context: HostContext, body: ir.Body) -> ir.Body:
    named = touched_arrays(body) | {name.lstrip("&") for name in used(body)}
    declared = [array for array in context.buffers if array.name in named]
    for array in (array for array in declared if array.holds_pointers):
        body = _as_variables(context, array, body)
    start = [it for array in declared if not array.holds_pointers for it in _allocation(array)]
    return _in_memory((*(replace(it, position=context.position) for it in start), *body))


def _allocation(array: Array) -> list[ir.Stmt]:
    assert array.type and array.size
    if array.space is ir.Space.SHARED:
        raise Unsupported(f"the shared array `{array.key}` in host code")
    size = ir.Const(array.size * array.type.size, ir.Scalar.I64)
    stores = (
        ir.Store(array.name, ir.Const(index, ir.Scalar.I64), ir.Const(value, array.type))
        for index, value in enumerate(array.values)
    )
    return [ir.Allocate(array.name, ir.Scalar.U8, size, on_host=True), *stores]


def _in_memory(body: ir.Body) -> ir.Body:
    def at(array: str, index: ir.Expr, type: ir.Type) -> ir.Expr:
        assert isinstance(type, ir.Scalar)
        return index if array == MEMORY else advance(start(array), index, type.size)

    def load(expr: ir.Expr) -> ir.Expr:
        if isinstance(expr, ir.Load):
            return ir.Load(MEMORY, at(expr.array, expr.index, expr.type), expr.type)
        return expr

    def store(stmt: ir.Store) -> ir.Body:
        return (replace(stmt, array=MEMORY, index=at(stmt.array, stmt.index, stmt.value.type)),)

    return rewrite_each(ir.Store, rewrite_expressions(body, load), store)


def _as_variables(context: HostContext, array: Array, body: ir.Body) -> ir.Body:
    if (array.size or 0) > limits.POINTERS_IN_ARRAY:
        construct = f"an array of more than {limits.POINTERS_IN_ARRAY} pointers (`{array.key}`)"
        raise Unsupported(construct, "Allocate one array, and compute offsets into it.")
    names = (f"{array.key}_{number}_offset" for number in range(array.size or 0))
    *others, last = slots = [context.variable(name, ir.Scalar.I64) for name in names]

    def load(expr: ir.Expr) -> ir.Expr:
        if not isinstance(expr, ir.Load) or expr.array != array.name:
            return expr
        value: ir.Expr = last
        for number, slot in reversed(list(enumerate(others))):
            value = ir.Select(binary("==", expr.index, number), slot, value)
        return convert(value, expr.type)

    def store(stmt: ir.Store) -> ir.Body:
        if stmt.array != array.name:
            return (stmt,)
        at, value = stmt.position, wide(stmt.value)
        chain: ir.Body = (ir.Assign(last, value, position=at),)
        for number, slot in reversed(list(enumerate(others))):
            then = (ir.Assign(slot, value, position=at),)
            chain = (ir.If(binary("==", stmt.index, number), then, chain, position=at),)
        return chain

    cleared = (ir.Assign(slot, NULL, position=context.position) for slot in slots)
    return (*cleared, *rewrite_each(ir.Store, rewrite_expressions(body, load), store))

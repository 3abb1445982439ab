"""Makes a kernel count its own floating-point operations, into one more argument.

y = a * x + y;          tally_float32 += 2;
                  ->    y = a * x + y;
                        atomicAdd(&tally[0], tally_float32);
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

from tilewright.ir import (
    Assign,
    Atomic,
    Binary,
    Body,
    Call,
    Const,
    Expr,
    Kernel,
    Parameter,
    Scalar,
    Select,
    Stmt,
    Var,
    While,
)
from tilewright.ir.build import Names, integer, zero
from tilewright.ir.walk import expressions_of, operands, rewrite_statements

PRECISIONS = (Scalar.F32, Scalar.F64)  # in the order of the tally's elements

_COUNT = Scalar.U64
_NONE = zero(_COUNT)
_ARITHMETIC = ("+", "-", "*", "/")
_CALLS = {"fma": 2, "bitcast": 0}  # Any other function is one operation, as is usual.


def with_tally(kernel: Kernel) -> Kernel:
    """`kernel` is as a front end made it. The tally is the last parameter."""
    names = Names(kernel)
    tally = Parameter(names.fresh("tally"), _COUNT, is_array=True)
    counters = {type: names.variable(f"tally_{type.value}", _COUNT) for type in PRECISIONS}

    def counted(stmt: Stmt) -> Body:
        counts = ((counter, _in_statement(stmt, type)) for type, counter in counters.items())
        adding = tuple(_add(counter, count) for counter, count in counts if count != _NONE)
        if isinstance(stmt, While):
            stmt = replace(stmt, body=stmt.body + adding)
        return (*adding, stmt)

    body = (
        *(Assign(counter, _NONE) for counter in counters.values()),
        *rewrite_statements(kernel.body, counted),
        *(Atomic("add", tally.name, integer(n), each) for n, each in enumerate(counters.values())),
    )
    return replace(kernel, parameters=(*kernel.parameters, tally), body=body)


def _add(counter: Var, count: Expr) -> Assign:
    return Assign(counter, Binary("+", counter, count))


def _in_statement(stmt: Stmt, type: Scalar) -> Expr:
    own = isinstance(stmt, Atomic) and stmt.op == "add" and stmt.value.type is type
    return _total(int(own), (_in_expression(expr, type) for expr in expressions_of(stmt)))


def _in_expression(expr: Expr, type: Scalar) -> Expr:
    own = 0
    match expr:
        case Select(test, then, otherwise):
            return _branching(test, then, otherwise, type)
        case Binary("&&", left, right):
            return _branching(left, right, _NONE, type)
        case Binary("||", left, right):
            return _branching(left, _NONE, right, type)
        case Binary(op) if op in _ARITHMETIC and expr.type is type:
            own = 1
        case Call(function) if expr.type is type:
            own = _CALLS.get(function, 1)
    return _total(own, (_in_expression(operand, type) for operand in operands(expr)))


def _branching(test: Expr, then: Expr, otherwise: Expr, type: Scalar) -> Expr:
    first, second = _in_expression(then, type), _in_expression(otherwise, type)
    taken = first if first == second else Select(test, first, second)
    return _total(0, (_in_expression(test, type), taken))


def _total(known: int, counts: Iterable[Expr]) -> Expr:
    unknown = []
    for count in counts:
        if isinstance(count, Const):
            known += int(count.value)
        else:
            unknown.append(count)
    start: Expr = Const(known, _COUNT)
    return reduce(lambda total, count: Binary("+", total, count), unknown, start)
